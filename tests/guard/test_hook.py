import json
import os

import pytest

from plangate.cli import main
from plangate.guard import hook
from plangate.guard.denial import Denied
from tests.support import plangate


def claude(tool, **arguments):
    return {"hook_event_name": "PreToolUse", "cwd": "/home/user/project", "tool_name": tool, "tool_input": arguments}


def answer(event, *options):
    return plangate("hook", *options, stdin=json.dumps(event))


@pytest.mark.parametrize(("options", "tool"), [((), "Bash"), (("--agent", "kiro"), "execute_bash")])
def test_claude_code_and_kiro_are_denied_by_exit_code(options, tool):
    denied = answer(claude(tool, command="terraform apply -auto-approve"), *options)
    assert (denied.returncode, denied.stdout) == (2, "")
    assert "`terraform apply`" in denied.stderr and "plangate plan" in denied.stderr
    passed = answer(claude(tool, command='grep "terraform apply" README.md'), *options)
    assert (passed.returncode, passed.stdout, passed.stderr) == (0, "", "")


@pytest.mark.parametrize("encode", [json.dumps, dict])
def test_copilot_is_denied_in_json_and_never_granted(encode):
    denied = answer({"toolName": "bash", "toolArgs": encode({"command": "tofu destroy"})}, "--agent", "copilot")
    assert denied.returncode == 0
    assert json.loads(denied.stdout)["permissionDecision"] == "deny"
    assert "plangate plan" in json.loads(denied.stdout)["permissionDecisionReason"]
    assert answer({"toolName": "bash", "toolArgs": encode({"command": "ls"})}, "--agent", "copilot").stdout == ""


def test_cursor_is_answered_in_json():
    for command, permission in (("helm uninstall web", "deny"), ("ls", "allow")):
        event = {"hook_event_name": "beforeShellExecution", "command": command, "cwd": ""}
        assert json.loads(answer(event, "--agent", "cursor").stdout)["permission"] == permission


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        (claude("Read", file_path="/home/user/.aws/credentials"), "private"),
        (claude("Read", file_path="/home/user/project/terraform.tfstate"), "private"),
        (claude("Grep", pattern="password", glob="**/*.tfstate"), "private"),
        (claude("Write", file_path=".plangate/runs/x/decision.json", content="{}"), "protected"),
        (claude("Edit", file_path="/home/user/project/.claude/settings.json"), "protected"),
        (claude("fs_read", operations=[{"mode": "Line", "path": "~/.kube/config"}]), "private"),
        (claude("use_aws", service_name="s3api", operation_name="delete_bucket"), "change"),
        (claude("mcp__files__read_multiple_files", paths=["a", ".env"]), "private"),
        (claude("shell", command=["bash", "-c", "terraform apply"]), "change"),
        ({"toolName": "view", "toolArgs": '{"path": ".env"}'}, "private"),
        ({"toolName": "write_bash", "toolArgs": {"input": "yes{enter}"}}, "approval"),
        ({"hook_event_name": "beforeReadFile", "file_path": "a/prod.tfstate"}, "private"),
        (claude("Bash"), "event"),
        (claude("Bash", command=7), "event"),
        ([], "event"),
        ({}, "event"),
    ],
)
def test_other_tools_are_judged_too(event, kind):
    with pytest.raises(Denied) as denial:
        hook.judge_event(json.dumps(event).encode())
    assert denial.value.kind == kind


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "event",
    [
        claude("Read", file_path="/home/user/project/größe.tf"),
        claude("Grep", pattern="terraform.tfstate", path="docs"),
        claude("Write", file_path="README.md", content="terraform apply"),
        claude("fs_write", command="create", path="main.tf"),
        claude("use_aws", service_name="ec2", operation_name="describe_instances"),
        claude("mcp__plangate__plan"),
    ],
)
def test_ordinary_calls_pass(event, encoding):
    assert hook.judge_event(json.dumps(event, ensure_ascii=False).encode(encoding)) is None


@pytest.mark.parametrize("text", ["", "terraform apply", '{"tool_name": "Bash", "tool_inp'])
def test_unreadable_input_is_denied(text):
    done = plangate("hook", stdin=text)
    assert done.returncode == 2 and "cannot be read" in done.stderr


@pytest.mark.parametrize("error", [ZeroDivisionError, OSError, KeyboardInterrupt])
def test_a_crash_denies(error, monkeypatch, tmp_path, capsys):
    def crash(content):
        raise error

    monkeypatch.setattr(hook, "judge_event", crash)
    with (tmp_path / "event").open("w+") as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        assert main.dispatch(["hook"]) == 2
    assert error.__name__ in capsys.readouterr().err


def test_input_that_never_ends_is_denied(monkeypatch, capsys):
    monkeypatch.setattr("plangate.cli.hook.MAX_SECONDS", 1)
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
        monkeypatch.setattr("sys.stdin", stdin)
        assert main.dispatch(["hook"]) == 2
    assert "no answer" in capsys.readouterr().err
