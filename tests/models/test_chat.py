import json
import socket
import time

import pytest

from plangate.core.errors import PlangateError
from plangate.models.chat import Chat
from plangate.models.choose import ModelChoice, choose
from plangate.models.messages import ToolSpec
from plangate.secrets.masking import Secrets
from tests.doubles.google_models import ClaudeOnVertex, Gemini, Vertex
from tests.doubles.model_servers import (
    KEY,
    SIGNATURE,
    Anthropic,
    Bedrock,
    Call,
    Failure,
    IgnoresTools,
    OpenAI,
    Raw,
    RejectsTools,
    Stopped,
    Thought,
    call,
)
from tests.doubles.responses_models import Azure, AzureWithEntraId, Responses

pytestmark = pytest.mark.slow

MAKERS = [OpenAI, Responses, Azure, Anthropic, Bedrock, Gemini, Vertex, ClaudeOnVertex]
PARAMETERS = {"type": "object", "properties": {"address": {"type": "string"}}, "required": ["address"]}
TOOLS = [ToolSpec("show_resource", "Show one resource.", PARAMETERS)]
SECRET = 'CANARY-pass"wörd'


def converse(turns=1, seconds=30):
    with Chat(choose(), "Be brief.", Secrets([KEY, SECRET]), TOOLS) as chat:
        chat.say(f"hello {SECRET}")
        replies = []
        for _ in range(turns):
            replies.append(chat.reply(seconds))
            for asked in replies[-1].calls:
                chat.give(asked, f"result {SECRET}")
            if not replies[-1].calls:
                chat.say("go on")
    return replies, chat.usage


def failure(**arguments):
    with pytest.raises(PlangateError) as caught:
        converse(**arguments)
    return str(caught.value)


@pytest.mark.parametrize("maker", MAKERS)
def test_calls_and_results_travel_and_no_secret_does(maker, monkeypatch):
    script = [[f"I saw {SECRET}", call("show_resource", address=SECRET), call("show_resource", address="b")], "bye"]
    with maker(script).serving(monkeypatch) as model:
        (first, second), usage = converse(2)
    assert [call.arguments for call in first.calls] == [{"address": SECRET}, {"address": "b"}]
    assert (second.text, second.calls) == ("bye", [])
    assert model.heard == ["hello (sensitive)", "result (sensitive)", "result (sensitive)"]
    assert b"CANARY" not in model.received
    assert (usage.requests, usage.input_tokens, usage.output_tokens) == (2, 200, 40)


@pytest.mark.parametrize("maker", MAKERS)
def test_an_empty_reply_does_not_break_the_conversation(maker, monkeypatch):
    with maker(["", "here"]).serving(monkeypatch):
        replies, _ = converse(2)
    assert [reply.text for reply in replies] == ["", "here"]


@pytest.mark.parametrize(("maker", "mark"), [(Anthropic, b"cache_control"), (Bedrock, b"cachePoint")])
def test_a_known_model_is_cached_and_priced(maker, mark, monkeypatch):
    with maker(["hi"]).serving(monkeypatch) as model:
        _, usage = converse()
    assert mark in model.received
    assert 0.0001 < usage.cost < 0.001  # 120 tokens at a few dollars a million


@pytest.mark.parametrize("name", ["scripted", "gpt-4o"])
def test_someone_elses_server_has_no_known_price(name, monkeypatch):
    with OpenAI(["hi"]).serving(monkeypatch):
        monkeypatch.setenv("PLANGATE_MODEL", f"openai:{name}")
        assert converse()[1].cost is None


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("status", [429, 500])
def test_a_passing_failure_is_retried(maker, status, monkeypatch):
    with maker([Failure(status), "hi"]).serving(monkeypatch) as model:
        replies, usage = converse()
    assert (replies[0].text, len(model.requests), usage.requests) == ("hi", 2, 1)


@pytest.mark.parametrize(
    ("maker", "status", "cause", "remedy", "requests"),
    [
        (OpenAI, 401, "refused the credentials", "OPENAI_API_KEY", 1),
        (Anthropic, 401, "refused the credentials", "ANTHROPIC_API_KEY", 1),
        (Bedrock, 403, "refused the credentials", "AWS credentials", 1),
        (OpenAI, 404, "was not found", "PLANGATE_MODEL", 1),
        (Anthropic, 404, "was not found", "PLANGATE_MODEL", 1),
        (Bedrock, 400, "refused the request", "PLANGATE_MODEL", 1),
        (Responses, 400, "refused the request", "PLANGATE_MODEL", 1),
        (Anthropic, 400, "refused the request", "PLANGATE_MODEL", 1),
        (Azure, 401, "refused the credentials", "AZURE_OPENAI_API_KEY", 1),
        (Azure, 404, "was not found", "AZURE_OPENAI_ENDPOINT", 1),
        (Gemini, 403, "refused the credentials", "GEMINI_API_KEY", 1),
        (Gemini, 404, "was not found", "PLANGATE_MODEL", 1),
        (Vertex, 401, "refused the credentials", "Google credentials", 1),
        (ClaudeOnVertex, 403, "refused the credentials", "Google credentials", 1),
        (OpenAI, 429, "limiting requests", "again later", 5),
        (Anthropic, 529, "provider failed", "again later", 5),
    ],
)
def test_a_lasting_failure_names_its_cause(maker, status, cause, remedy, requests, monkeypatch):
    with maker([Failure(status, f"no luck with {KEY}")]).serving(monkeypatch) as model:
        message = failure()
    assert cause in message and remedy in message and "no luck" in message and KEY not in message
    assert len(model.requests) == requests


@pytest.mark.parametrize(
    ("maker", "refusal"),
    [
        (OpenAI, [Failure(422, "Extra inputs are not permitted")]),
        (OpenAI, [Failure(404, "No endpoints found that support tool use")]),
        (OpenAI, [Failure(500, "tools param requires --jinja flag")] * 5),
    ],
)
def test_refused_tools_become_json_actions(maker, refusal, monkeypatch):
    with maker([*refusal, '{"tool": "show_resource", "arguments": {"address": "a"}}', "bye"]).serving(monkeypatch) as m:
        replies, _ = converse(2)
    assert replies[0].calls[0].arguments == {"address": "a"}
    assert "tools" not in m.requests[-1]
    assert "show_resource(address)" in json.dumps(m.requests[-1])
    assert m.heard[-1] == "Result of show_resource:\nresult (sensitive)"


@pytest.mark.parametrize("server", [RejectsTools, IgnoresTools])
def test_the_fallback_to_text_is_said_once_and_the_tools_are_then_described(server, monkeypatch):
    with server([call("show_resource", address="a")]).serving(monkeypatch) as model:
        (first, second), _ = converse(2)
    assert "as text" in first.notice and not second.notice
    assert "Show one resource." in model.requests[-1]["messages"][0]["content"]


def test_a_compatible_server_with_tools_hears_each_description_once(monkeypatch):
    with OpenAI([call("show_resource", address="a")]).serving(monkeypatch) as model:
        replies, _ = converse(2)
    assert [json.dumps(request).count("Show one resource.") for request in model.requests] == [1, 1]
    assert "JSON action" not in json.dumps(model.requests[1]) and not any(reply.notice for reply in replies)


def test_an_action_that_a_makers_model_only_quotes_is_not_run(monkeypatch):
    with Anthropic(['It holds {"tool": "show_resource", "arguments": {}}']).serving(monkeypatch):
        assert not converse()[0][0].calls


CURRENT = {
    (Responses, "openai"): "gpt-4o gpt-5.4 gpt-5.5 gpt-5.6 gpt-5.6-sol gpt-6-astra gpt-6.2-sol gpt-6.3-astra gpt-9",
    (Azure, "azure"): "gpt-5.6 gpt-6.3-astra our-deployment",
    (Anthropic, "anthropic"): "claude-haiku-5-5 claude-sonnet-5-6 claude-opus-5-6 claude-fable-5-2 claude-sonnet-9",
    (Bedrock, "bedrock"): "global.anthropic.claude-sonnet-5-5 us.amazon.nova-pro-v1:0",
    (Gemini, "gemini"): "gemini-3.1-pro-preview gemini-3.8-flash gemini-4-argon gemini-9",
    (Vertex, "vertex"): "gemini-3.8-flash gemini-4-argon",
    (ClaudeOnVertex, "vertex"): "claude-sonnet-5-6 claude-opus-5-6 claude-haiku-4-5@20251001",
}


@pytest.mark.parametrize(
    ("maker", "name"),
    [(maker, f"{provider}:{name}") for (maker, provider), names in CURRENT.items() for name in names.split()],
)
def test_each_current_model_gets_its_tools(maker, name, monkeypatch):
    with maker([call("show_resource", address="a"), "bye"]).serving(monkeypatch) as model:
        monkeypatch.setenv("PLANGATE_MODEL", name)
        (first, _), _ = converse(2)
    assert first.calls[0].id and not first.notice and len(model.requests) == 2
    for request in model.requests:
        assert "Show one resource." in json.dumps(request.get("tools") or request["toolConfig"])
        assert json.dumps(request).count("Show one resource.") == 1


def test_openai_itself_is_asked_through_the_responses_api(monkeypatch):
    with Responses(["hi"]).serving(monkeypatch) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")  # the library's own, so the choice has no address
        with Chat(ModelChoice("openai", "gpt-6-astra"), "Be brief.", Secrets([]), TOOLS) as chat:
            chat.say("hello")
            assert chat.reply(30).text == "hi"
    assert model.paths == ["/v1/responses"]


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize(
    ("step", "named"),
    [
        (Stopped("cut", "The first half"), "cut short"),
        (Stopped("cut"), "cut short"),
        (Stopped("refused"), "refused to"),
    ],
)
def test_a_reply_that_is_cut_or_refused_is_named_and_paid_for_once(maker, step, named, monkeypatch):
    with maker([step]).serving(monkeypatch) as model:
        assert named in failure()
    assert len(model.requests) == 1


def test_a_refusals_reason_is_given_masked(monkeypatch):
    with Responses([Stopped("refused", f"Not with {KEY}.")]).serving(monkeypatch):
        assert "(not checked): Not with (sensitive)." in failure()


@pytest.mark.parametrize("maker", [Anthropic, ClaudeOnVertex, Responses, Azure, Gemini, Vertex])
def test_signed_thinking_goes_back_as_it_came(maker, monkeypatch):
    with maker([[Thought(f"Is it {SECRET}?"), call("show_resource", address="a")], "bye"]).serving(
        monkeypatch
    ) as model:
        converse(2)
    assert SIGNATURE in json.dumps(model.requests[1])  # the double checks what it signs


@pytest.mark.parametrize(("name", "least"), [("claude-sonnet-5-5", 64_000), ("claude-haiku-4-5", 16_000)])
def test_claude_has_room_to_think(name, least, monkeypatch):
    with Anthropic(["hi"]).serving(monkeypatch) as model:
        monkeypatch.setenv("PLANGATE_MODEL", f"anthropic:{name}")
        converse()
    assert model.requests[0]["max_tokens"] >= least


def test_azure_takes_an_entra_id_token_when_there_is_no_key(monkeypatch):
    with AzureWithEntraId(["hi"]).serving(monkeypatch) as model:
        converse(2)
    assert model.signed_in_for == ["https://cognitiveservices.azure.com"]


@pytest.mark.parametrize(
    ("maker", "variable", "value", "named"),
    [
        (Azure, "AZURE_OPENAI_API_KEY", "", "az login"),
        (Vertex, "GOOGLE_APPLICATION_CREDENTIALS", "missing.json", "gcloud auth application-default login"),
    ],
)
def test_a_cloud_says_how_to_sign_in(maker, variable, value, named, monkeypatch):
    with maker(["hi"]).serving(monkeypatch):
        monkeypatch.setenv(variable, value)
        assert named in failure()


@pytest.mark.parametrize("maker", [Vertex, ClaudeOnVertex])
def test_vertex_is_called_in_the_named_project_and_location(maker, monkeypatch):
    with maker(["hi"]).serving(monkeypatch) as model:
        converse()
        monkeypatch.setenv("PLANGATE_VERTEX_PROJECT", "models")
        monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
        converse()
    assert "/projects/shop/locations/global/" in model.paths[0]
    assert "/projects/models/locations/europe-west4/" in model.paths[1]


def test_tools_are_offered_only_once_to_a_server_that_refuses_them(monkeypatch):
    with RejectsTools([call("show_resource", address="a")]).serving(monkeypatch) as model:
        converse(3)
    assert ["tools" in request for request in model.requests] == [True, False, False, False]


@pytest.mark.parametrize("arguments", ['{"address": "a"}', {"address": "a"}])
def test_the_barest_completion_is_enough(arguments, monkeypatch):
    message = {"tool_calls": [{"function": {"name": "show_resource", "arguments": arguments}}]}
    with OpenAI([Raw({"choices": [{"message": message}]}), "bye"]).serving(monkeypatch):
        replies, usage = converse(2)
    assert (replies[0].calls[0].arguments, usage.cost) == ({"address": "a"}, None)


def test_broken_or_cut_arguments_are_never_run(monkeypatch):
    cut = OpenAI([]).reply({"model": "m"}, "", {"call_9": call("show_resource", address="a")})
    cut["choices"][0]["finish_reason"] = "length"
    with OpenAI([Call("show_resource", '{"address": '), Raw(cut)]).serving(monkeypatch):
        (broken, short), _ = converse(2)
    assert "JSON" in broken.calls[0].fault and "length limit" in short.calls[0].fault


@pytest.mark.parametrize("body", [b"<html>sign in</html>", {"choices": []}, {"unrelated": 1}])
def test_a_server_that_is_no_model_is_reported(body, monkeypatch):
    with OpenAI([Raw(body)]).serving(monkeypatch):
        assert "PLANGATE_BASE_URL" in failure()


def test_a_slow_model_is_cut_off(monkeypatch):
    with OpenAI([lambda _: time.sleep(1) or "late"]).serving(monkeypatch):
        assert "agent.max_seconds" in failure(seconds=0.2)


def test_a_closed_port_is_reported(monkeypatch):
    monkeypatch.setattr("plangate.models.clients.RETRIES", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PLANGATE_MODEL", "openai:any")
        monkeypatch.setenv("PLANGATE_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        assert "could not be reached" in failure()


def test_a_bedrock_profile_is_called_by_its_arn_in_its_region(monkeypatch):
    with Bedrock(["hi"]).serving(monkeypatch) as model:
        arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc"
        monkeypatch.setenv("PLANGATE_MODEL", f"bedrock:{arn}")
        converse()
    assert "application-inference-profile%2Fabc" in model.paths[0]
    assert "/eu-west-1/bedrock/" in model.headers[0]["Authorization"]


def test_an_application_profile_beside_the_models_name_keeps_the_reply_limit_caching_and_cost(monkeypatch):
    with Bedrock(["hi", "hi"]).serving(monkeypatch) as model:
        _, direct = converse()
        arn = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc"
        monkeypatch.setenv("PLANGATE_BEDROCK_PROFILE", arn)
        _, attributed = converse()
    assert "application-inference-profile%2Fabc" in model.paths[1]
    assert "/eu-west-1/bedrock/" in model.headers[1]["Authorization"]
    assert model.requests[1] == model.requests[0]
    assert model.requests[1]["inferenceConfig"]["maxTokens"] == 16_000
    assert "cachePoint" in str(model.requests[1])
    assert attributed.cost == direct.cost > 0


@pytest.mark.parametrize(
    ("missing", "named"),
    [(["AWS_REGION"], "specify a region"), (["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "locate cred")],
)
def test_bedrock_says_what_is_missing(missing, named, monkeypatch):
    with Bedrock(["hi"]).serving(monkeypatch):
        for name in missing:
            monkeypatch.delenv(name)
        assert named in failure()


def test_half_a_character_breaks_nothing(monkeypatch):
    with OpenAI([["a\ud800", call("b\ud800", address="\ud800")], "bye"]).serving(monkeypatch):
        (first, second), _ = converse(2)
    assert (first.text, first.calls[0].name, first.calls[0].arguments, second.text) == ("a?", "b?", {}, "bye")


def test_a_server_on_this_machine_is_not_reached_through_a_proxy(monkeypatch):
    with OpenAI(["by proxy"]).serving(monkeypatch) as proxy, OpenAI(["direct"]).serving(monkeypatch):
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert converse()[0][0].text == "direct"
