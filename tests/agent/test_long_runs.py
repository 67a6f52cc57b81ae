"""A run of many turns stays within the model's context, and is not charged in full for what is cached."""

import json

import pytest

from plangate.models.trimming import TRIMMED
from tests.agent.scripts import Visitor, asked
from tests.doubles.model_servers import Anthropic, IgnoresTools, OpenAI, call
from tests.support import data, plangate_json, write

READ = call("read_config", filename="long.tf")


def stack(folder, setting):
    files = {"main.tf": data("old"), "long.tf": "# a line of comment\n" * 250}
    return write(folder, files | {"plangate.toml": f"[agent]\n{setting}\n"})


@pytest.mark.parametrize("server", [OpenAI, Anthropic, IgnoresTools])
def test_old_results_are_trimmed_and_the_request_stays(server, terraform, tmp_path, monkeypatch):
    with server([*[READ] * 12, "It is all comments."]).serving(monkeypatch) as model:
        plangate_json("ask", "what is in long.tf?", cwd=stack(tmp_path, "context_tokens = 8000"), code=0)
    assert max(len("".join(model.user_texts(request))) for request in model.requests) <= 24_000
    assert "what is in long.tf?" in model.heard[0] and TRIMMED in model.heard and "a line of" in model.heard[-1]


def test_old_turns_go_when_the_models_own_words_fill_the_context(replayed, tmp_path, monkeypatch):
    script = [*[["Thinking aloud. " * 200, call("list_files")]] * 10, "Two files."]
    run, model = asked(stack(tmp_path, "context_tokens = 4000"), monkeypatch, "which files?", script, Visitor())
    assert run.answer == "Two files." and "which files?" in model.heard[0]
    assert max(len(json.dumps(request["messages"][1:])) for request in model.requests) < 14_000


def test_cached_tokens_count_a_tenth_against_the_limit(terraform, tmp_path, monkeypatch):
    class Caching(OpenAI):
        def reply(self, request, text, calls):
            reply = super().reply(request, text, calls)
            reply["usage"]["prompt_tokens_details"] = {"cached_tokens": 100}
            return reply

    with Caching([call("list_files")]).serving(monkeypatch) as model:
        run = plangate_json("ask", "which files?", cwd=stack(tmp_path, "max_tokens = 200"), code=1)
    assert "limit of 200 tokens" in run["error"] and len(model.requests) == 7  # of 10 in and 20 out
