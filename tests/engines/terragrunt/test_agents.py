"""`ask` and the MCP tools on a unit, through the same draft and engine as on a root."""

import json
import re

import pytest

from plangate.agent.mcp_session import McpSession
from plangate.engines.terragrunt.assembly import Assembler
from plangate.mcp.calls import call as mcp_call
from tests.agent.scripts import APPLY, PLAN, asked, put
from tests.doubles.model_servers import call
from tests.engines.terragrunt.layouts import INCLUDE, MODULE, dependency, everything, hook, repository, terragrunt, unit
from tests.support import applied, plangate_json, write

FILE = "terragrunt.hcl"
WITH_SECRET = {
    "modules/word/main.tf": MODULE + 'variable "phrase" {\n  sensitive = true\n}\n',
    f"envs/first/{FILE}": INCLUDE
    + 'terraform {\n  source = "../../modules//word"\n}\nlocals {\n  kept = "canary-open-sesame"\n  name = "one"\n}\n'
    + "inputs = {\n  word = upper(local.name)\n  phrase = local.kept\n}\n",
}


def edit(old, new):
    return call("edit_config", filename=FILE, old=old, new=new)


def results_of(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


def word_of(folder):
    return json.loads(terragrunt(folder, "output", "-json"))["word"]["value"]


@pytest.fixture
def tool(terraform, tmp_path):
    context = McpSession(repository(tmp_path), in_sandbox=False)
    yield lambda name, /, **arguments: mcp_call(context, name, {"folder": "envs/first"} | arguments)
    context.engines.close()


def test_an_edited_input_reaches_the_unit_only_when_approved(program, tmp_path, monkeypatch):
    first, second = (
        repository(tmp_path, {f"envs/second/{FILE}": unit('"old"')}) / "envs/first",
        tmp_path / "envs/second",
    )
    for folder in (first, second):
        terragrunt(folder, "apply", "-auto-approve")
    before = everything(tmp_path)
    script = [
        call("read_config", filename="../../modules/word/main.tf"),
        call("show_state"),
        edit('inputs = {\n  word = "old"', dependency("") + "inputs = {\n  word = dependency.first.outputs.word"),
        PLAN,
        APPLY,
    ]
    run, model = asked(second, monkeypatch, "use the first unit's word", script)
    assert [result.startswith("Error") for result in results_of(model)] == [False] * 4
    assert (run.status, [change.action for change in run.review.changes]) == ("waiting", ["update"])
    assert "+  word = dependency.first.outputs.word" in run.diff
    assert not [note for note in run.notes if "Outside the request" in note]
    assert everything(tmp_path) == before
    applied(second, {"run": run.run, "digest": run.digest})
    assert word_of(second) == "one"
    assert "dependency.first.outputs.word" in (second / FILE).read_text()
    terragrunt(second, "plan", "-detailed-exitcode")


def test_a_model_can_neither_run_a_program_nor_edit_what_other_units_share(terraform, tmp_path, monkeypatch):
    before = everything(repository(tmp_path))
    script = [
        edit('"one"', 'run_cmd("touch", "ran")'),
        edit('word"\n', 'word"\n' + hook("touch ran")),
        edit("../../modules//word", "git::https://git.example/other.git"),
        put("../../modules/word/main.tf", ""),
        put("../../root.hcl", ""),
        put("main.tf", MODULE),
        call("remove_resource", address="terraform_data.this"),
        "It cannot be done.",
    ]
    run, model = asked(tmp_path / "envs/first", monkeypatch, "change the word", script)
    assert [result.startswith("Error") for result in results_of(model)] == [True] * 7
    assert (run.digest, everything(tmp_path)) == (None, before)


def test_a_model_cannot_take_away_a_units_safeguards(terraform, tmp_path, monkeypatch):
    guard = hook("false", on="apply")
    repository(tmp_path, {f"envs/first/{FILE}": unit(more="prevent_destroy = true", terraform=guard)})
    script = [edit("= true", "= false"), edit("prevent_destroy = true", ""), edit(guard, ""), "It cannot be done."]
    run, model = asked(tmp_path / "envs/first", monkeypatch, "make it removable", script)
    named = [re.search(r"`(\w+)` is not the unit's", result)[1] for result in results_of(model)]
    assert (named, run.digest) == (["prevent_destroy", "prevent_destroy", "before_hook"], None)


def test_a_misspelt_input_is_named_to_the_model_and_on_the_card(terraform, tmp_path, monkeypatch):
    script = [edit('word = "one"', 'word = "one"\n wrod_ = "two"'), PLAN, APPLY]
    run, model = asked(repository(tmp_path) / "envs/first", monkeypatch, "change the word", script)
    said = "The module has no variable `wrod_`, which envs/first/terragrunt.hcl:11 sets. The nearest is `word`."
    assert said in results_of(model)[0]
    assert [warning.detail for warning in run.review.warnings] == [said]
    assert '+  word  = "one"\n+  wrod_ = "two"' in run.diff


def test_a_plan_without_the_refused_edit_is_not_offered(terraform, tmp_path, monkeypatch):
    script = [edit("no such text", "x"), PLAN, APPLY, "It cannot be done.", "It cannot be done."]
    run, model = asked(repository(tmp_path) / "envs/first", monkeypatch, "change the word", script)
    assert "was not found" in results_of(model)[0] and "Your edit was not written" in results_of(model)[2]
    assert (run.status, run.digest) == ("failed", None)


def test_a_secret_in_the_unit_is_neither_shown_nor_reworked(terraform, tmp_path, monkeypatch):
    def with_the_placeholder(request):
        hidden = re.search(r"__secret_\w+__", json.dumps(request))[0]
        return edit("upper(local.name)", f'upper("{hidden}")')

    script = [
        call("read_config", filename=FILE),
        with_the_placeholder,
        edit("upper(local.name)", "upper(local.kept)"),
        edit('name = "one"', "name = local.kept"),
        edit("upper(local.name)", '"two"'),
        PLAN,
        APPLY,
    ]
    run, model = asked(repository(tmp_path, WITH_SECRET) / "envs/first", monkeypatch, "change the word", script)
    assert [result.startswith("Error") for result in results_of(model)] == [False, True, True, True, False, False]
    assert run.status == "waiting"
    assert "open-sesame" not in (model.received.decode() + repr(run)).lower()


def test_a_coding_agents_edit_is_planned_and_applied(tool, tmp_path):
    folder = write(tmp_path / "envs/first", {FILE: unit('"two"')})
    assert tool("terraform_validate").structured_content["valid"]
    assert "two" in tool("explain", address="var.word").content[0].text
    run = tool("plan").structured_content
    card = plangate_json("runs", run["run"], cwd=folder)
    applied(folder, card)
    assert (run["status"], word_of(folder)) == ("waiting", "two")
    assert tool("show_state").structured_content["count"] == 1
    assert "does not fit" in tool("module_source", name="s3-bucket", label="logs").content[0].text


def test_a_coding_agents_command_is_held_even_if_it_arrives_during_the_call(tool, tmp_path, monkeypatch):
    running = {f"envs/first/{FILE}": unit(f'run_cmd("touch", "{tmp_path}/ran")')}
    assemble = Assembler.assemble
    monkeypatch.setattr(
        Assembler, "assemble", lambda *given, **named: write(tmp_path, running) and assemble(*given, **named)
    )
    assert "edited during the call" in tool("plan").content[0].text
    assert "Source is held" in tool("plan").content[0].text
    assert not (tmp_path / "ran").exists()
