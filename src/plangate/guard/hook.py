"""Reads an agent's pre-tool-use event, and judges the call in it."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plangate.guard.denial import Denied
from plangate.guard.files import Files
from plangate.guard.tables import listed, table

MAX_EVENT = 16 << 20


def judge_event(content: bytes) -> None:
    """Returns only if the call may go ahead. The agents' events differ in a few names, so one reader takes them all."""
    tool, arguments, folder = _read(content)
    tools = table("agents")
    paths = list(_paths(arguments, tools["path_keys"]))
    if listed(tool, tools["readers"]) or (paths and arguments.get("command") == "view"):
        for path in paths:
            Files(folder).read(path)
    elif listed(tool, tools["writers"]):
        for path in paths:
            Files(folder).write(path)
    elif tool == "write_bash" and re.match(r"\s*yes\b", _command(arguments)):
        raise Denied("approval", "yes")  # typed into a command that is running
    elif listed(tool, tools["aws"]):
        names = [str(arguments.get(key, "")).replace("_", "-") for key in ("service_name", "operation_name")]
        options = [f"--{key.lstrip('-').replace('_', '-')}" for key in arguments.get("parameters") or ()]
        judge_command(shlex.join(["aws", *names, *options]), folder)
    elif listed(tool, tools["shells"]) or "command" in arguments:
        judge_command(_command(arguments), folder)


def judge_command(command: str, folder: str) -> None:
    from plangate.guard.shell import Shell  # a call to another tool does without the grammar

    try:
        Shell(folder).script(command, stdin="")
    except RecursionError:
        raise Denied("unreadable", "The command nests too deeply") from None


def _read(content: bytes) -> tuple[str, dict[str, Any], str]:
    if len(content) > MAX_EVENT:
        raise Denied("event", "it is over 16 MB")
    try:
        event = json.loads(content)
        tool = event.get("tool_name") or event.get("toolName") or event.get("hook_event_name")
        is_cursor = tool in ("beforeShellExecution", "beforeReadFile")
        arguments = event if is_cursor else event.get("tool_input", event.get("toolArgs"))
        if isinstance(arguments, str):  # Copilot sends JSON as text, or a patch as it is
            arguments = json.loads(arguments) if arguments.lstrip().startswith("{") else {"input": arguments}
    except (ValueError, AttributeError, RecursionError):
        raise Denied("event", "it is not a JSON object") from None
    if not isinstance(tool, str) or not isinstance(arguments, dict):
        raise Denied("event", "it names no tool and its input")
    return re.split("__|/", tool)[-1].lower(), arguments, str(event.get("cwd") or Path.cwd())


def _command(arguments: dict[str, Any]) -> str:
    command = arguments.get("command", arguments.get("input"))
    if isinstance(command, list):
        return shlex.join(map(str, command))
    if not isinstance(command, str):
        raise Denied("event", "it holds no command")
    return command


def _paths(value: object, keys: str, wanted: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, keys, listed(key, keys))
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, keys, wanted)
    elif wanted and isinstance(value, str):
        yield value
