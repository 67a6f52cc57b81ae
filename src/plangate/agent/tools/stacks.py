"""Lets the tools work on the repository's other stacks, each through a draft of its own."""

import posixpath
from contextlib import suppress
from functools import wraps
from typing import Any

import msgspec
from msgspec.structs import replace

from plangate.agent import summaries
from plangate.agent.prompts import prompt
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, Tool, ToolResult, tool
from plangate.core.errors import PlangateError
from plangate.core.stack import Stack
from plangate.pipeline.draft import Draft
from plangate.pipeline.other_stacks import OtherStacks
from plangate.repo.tree import is_outside, join

FILE_ARGUMENTS = ("filename", "to")


def across_stacks(tools: dict[str, Tool], others: OtherStacks[Draft] | None) -> dict[str, Tool]:
    """The same tools. One that names a file goes to the file's stack, and any other takes a `stack`."""
    if not (others and others.are_possible):
        return tools
    on_one = (Effect.READ, Effect.WRITE)
    routed = {name: _routed(one, others) if one.effect in on_one else one for name, one in tools.items()}
    return routed | {new_stack.name: new_stack} if any(one.effect is Effect.WRITE for one in tools.values()) else routed


@tool(effect=Effect.WRITE)
def new_stack(work: AgentSession, folder: str) -> str:
    """Start a stack in a folder that does not exist yet, such as `../staging`. Then write its files there."""
    assert work.draft.others
    started = work.draft.others.start(join(work.draft.stack.path, folder))
    given = [setting for stack in started for setting in stack.backend_config]
    told = f"Started {', '.join(stack.label for stack in started)}. It has no files yet."
    return f"{told} The settings give its backend: {', '.join(given)}." if given else told


def introduction(others: OtherStacks[Draft] | None) -> str:
    """What the model is told of the other stacks, if there are any."""
    if not (others and others.are_possible):
        return ""
    own = others.first.stack
    lines = [f"- {stack.label}, in {posixpath.relpath(stack.path, own.path)}/" for stack in others.stacks]
    listed = "\n".join(summaries.rows(lines, "")) or "No other stack yet."
    return others.first.secrets.scrub(prompt("other_stacks").format(stack=own.label, stacks=listed))


def _routed(tool: Tool, others: OtherStacks[Draft]) -> Tool:
    by_file = "filename" in tool.arguments.__struct_fields__

    @wraps(tool.function)
    def function(work: AgentSession, stack: str = "", **arguments: Any) -> str | ToolResult:
        first = others.first.stack
        owner = others.named(stack) if stack else _owner(others, arguments["filename"]) if by_file else first
        draft = others.draft_of(owner)
        # A stack that refuses a shared edit can still have its own files read and mended.
        with suppress(*([PlangateError] if by_file or tool.effect is Effect.READ else [])):
            others.catch_up(draft)
        try:
            if owner == first:
                return tool.function(work, **arguments)
            for name in arguments.keys() & FILE_ARGUMENTS:
                arguments[name] = posixpath.relpath(join(first.path, arguments[name]), owner.path)
            return _in_other(work, draft, tool, arguments)
        finally:
            others.gather()

    more = [] if by_file else [("stack", str, "")]
    return replace(tool, function=function, arguments=msgspec.defstruct(tool.name, more, bases=(tool.arguments,)))


def _owner(others: OtherStacks[Draft], filename: str) -> Stack:
    path = join(others.first.stack.path, filename)
    return others.first.stack if is_outside(path) else others.owner_of(path)


def _in_other(work: AgentSession, draft: Draft, tool: Tool, arguments: dict[str, Any]) -> str:
    """Call the tool on another stack's draft. Only that draft knows its secrets, so all that leaves is masked here."""
    there, scrub = work.in_draft(draft), draft.secrets.scrub
    folder = posixpath.relpath(draft.stack.path, work.draft.stack.path)
    where = f"[In {draft.stack.label}. To use a file name from here, put {folder}/ before it.]"
    waited = draft.clearance.waited
    try:
        result = tool.function(there, **arguments)
    except PlangateError as error:
        raise PlangateError(scrub(f"{where}\n{error}")) from None
    finally:
        work.waited += draft.clearance.waited - waited
    text = scrub(result if isinstance(result, str) else result.text)
    return text if tool.effect is Effect.READ and "filename" in arguments else f"{where}\n{text}"
