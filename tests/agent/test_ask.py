"""The whole command, as a user runs it."""

import json
import time

import pexpect
import pytest

from plangate.runs.report import report
from plangate.runs.store import Run
from tests.agent.scripts import APPLY, PLAN, deployed, put, stock
from tests.doubles.google_models import Gemini
from tests.doubles.model_servers import KEY, Anthropic, Bedrock, Failure, IgnoresTools, OpenAI, RejectsTools, call
from tests.doubles.responses_models import Responses
from tests.support import applied, at_terminal, client, data, plangate, plangate_json, snapshot, write

LAMBDA = """
data "archive_file" "hello" {
  type        = "zip"
  source_file = "${path.module}/src/hello.py"
  output_path = "${path.root}/build/hello.zip"
}

resource "aws_iam_role" "hello" {
  name = "agent-hello"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "hello" {
  function_name    = "agent-hello"
  role             = aws_iam_role.hello.arn
  handler          = "hello.handler"
  runtime          = "python3.12"
  filename         = data.archive_file.hello.output_path
  source_code_hash = data.archive_file.hello.output_base64sha256
}
"""
HANDLER = "def handler(event, context):\n    return 'hello'\n"


def drive_to_an_apply(folder, server, monkeypatch):
    before = snapshot(write(folder, {"main.tf": data("old")}))
    script = [put("new.tf", data("new").replace("  input", "input")), call("terraform_validate"), PLAN, APPLY, "Done."]
    with server(script).serving(monkeypatch) as model:
        run = plangate_json("ask", "add a thing called new", cwd=folder, code=3)
    assert (run["status"], run["model_summary"], run["review"]["counts"]["create"]) == ("waiting", "As asked.", 2)
    assert (run["usage"]["requests"], run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == (4, 400, 80)
    assert "Add terraform_data.new" in model.heard[-1] and KEY.encode() not in model.received
    assert snapshot(folder) == before
    assert applied(folder, run)["status"] == "applied"
    assert (folder / "new.tf").read_text() == data("new")
    assert stock(folder, "state", "list").split() == ["terraform_data.new", "terraform_data.old"]
    assert plangate("audit", "verify", cwd=folder).returncode == 0


@pytest.mark.parametrize("server", [OpenAI, Responses, Anthropic, Bedrock, Gemini])
def test_each_protocol_drives_the_loop_to_an_apply(server, program, tmp_path, monkeypatch):
    drive_to_an_apply(tmp_path, server, monkeypatch)


@pytest.mark.parametrize(("server", "name"), [(RejectsTools, "terraform"), (IgnoresTools, "tofu")])
@pytest.mark.slow
def test_a_model_with_no_tool_calls_does_too(server, name, request, tmp_path, monkeypatch):
    request.getfixturevalue(name)
    drive_to_an_apply(tmp_path, server, monkeypatch)


@pytest.mark.slow
def test_a_zipped_lambda_gets_its_provider(tofu, emulator, tmp_path, monkeypatch):
    wrong = LAMBDA.replace("function_name ", "function_nam ")
    script = [
        [put("src/hello.py", HANDLER), put("lambda.tf", wrong), put("lambda.tf", LAMBDA), PLAN],
        APPLY,
    ]
    with OpenAI(script).serving(monkeypatch) as model:
        run = plangate_json("ask", "--sandbox", "add a lambda that says hello", cwd=tmp_path, code=3)
    assert "Nearest to function_nam: function_name" in model.heard[2]
    assert "Schema of resource aws_lambda_function" in model.heard[2] and len(model.heard[2]) < 8000
    assert applied(tmp_path, run)["status"] == "applied"
    assert (tmp_path / "src/hello.py").read_text() == HANDLER and not (tmp_path / "build").exists()
    assert client("lambda", emulator).get_function_configuration(FunctionName="agent-hello")["CodeSize"] > len(HANDLER)


def test_a_question_a_removal_and_a_teardown(terraform, tmp_path, monkeypatch):
    deployed(write(tmp_path, {"main.tf": data("alpha", "example.test/app") + "\n" + data("beta")}))

    def ask(request, script, code, *options):
        with OpenAI(script).serving(monkeypatch):
            return plangate_json("ask", request, *options, cwd=tmp_path, code=code)

    def from_the_result(request):
        return next(line for line in request["messages"][-1]["content"].split("\n") if line.startswith("output"))

    run = ask("what is alpha's URL?", [call("show_resource", address="terraform_data.alpha"), from_the_result], 0)
    assert (run["status"], run["answer"], run["answer_by_model"]) == ("answered", 'output = "example.test/app"', True)

    run = ask("remove alpha", [call("remove_resource", address="terraform_data.alpha"), PLAN, APPLY], 3)
    applied(tmp_path, run, "--confirm", run["target"]["name"])
    assert stock(tmp_path, "state", "list").split() == ["terraform_data.beta"]
    assert (tmp_path / "main.tf").read_text() == data("beta")

    run = ask("tear everything down", [call("terraform_destroy", summary="All of it.")], 3, "--destroy")
    assert stock(tmp_path, "state", "list").split() == ["terraform_data.beta"]
    applied(tmp_path, run, "--confirm", run["target"]["name"])
    assert not stock(tmp_path, "state", "list").split()


def test_a_refused_key_fails_the_run_and_is_not_shown(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": data("old")})
    with OpenAI([Failure(401, f"Incorrect API key provided: {KEY}")]).serving(monkeypatch):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        done = plangate("ask", "--format", "json", "add a thing", cwd=tmp_path)
    run = json.loads(done.stdout)
    assert (done.returncode, run["status"]) == (1, "failed") and "OPENAI_API_KEY" in run["error"]
    assert KEY not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("model", "request_text", "named"),
    [("anthropic:claude", "hi", "ANTHROPIC_API_KEY"), ("claude", "hi", "PLANGATE_MODEL"), ("local", " ", "empty")],
)
def test_unusable_input_is_named_and_leaves_no_run(model, request_text, named, terraform, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANGATE_MODEL", model)
    done = plangate("ask", request_text, cwd=tmp_path)
    assert done.returncode == 2 and named in done.stderr
    assert not list(tmp_path.iterdir())


def test_at_a_terminal_the_person_answers_and_approves(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": data("old")})
    script = [call("ask_person", question="Which \x1b[2Jname?"), [put("new.tf", data("new")), PLAN, APPLY], "Done."]
    with OpenAI(script).serving(monkeypatch) as model, at_terminal("ask", "add a thing", cwd=tmp_path) as child:
        child.expect("name\\?")
        assert "\x1b[2J" not in child.before
        child.sendline("new")
        child.expect("approves:")
        child.sendline("yes")
        child.expect(pexpect.EOF)
    assert (child.exitstatus, len(model.requests), model.heard[1]) == (0, 2, "The person answers: new")
    assert "terraform_data.new" in stock(tmp_path, "state", "list")


def test_an_interrupt_while_the_model_thinks_changes_nothing(terraform, tmp_path, monkeypatch):
    before = snapshot(write(tmp_path, {"main.tf": data("old")}))
    script = [put("new.tf", data("new")), lambda _: child.sendintr() or time.sleep(1) or "late"]
    with OpenAI(script).serving(monkeypatch), at_terminal("ask", "add a thing", cwd=tmp_path) as child:
        assert "Traceback" not in child.read()
    assert report(Run.all(tmp_path)[0]).status == "failed" and snapshot(tmp_path) == before
