"""Tool calls for models that have none: one JSON action a turn, found among fences and prose."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from importlib.resources import files
from itertools import islice
from typing import Any

import msgspec

from plangate.models.messages import Reply, ToolCall, ToolSpec

# Each model family has its own habit, whatever the prompt asks for.
NAME_KEYS = ("tool", "tool_name", "action", "function", "name")
ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "action_input", "tool_input")
ANSWER_KEYS = ("answer", "final_answer", "final", "message", "text", "summary", "response")
ENDINGS = ("answer", "final", "final_answer", "final answer", "finish", "done", "respond", "none")
MAX_OBJECTS = 200


def instructions(tools: Sequence[ToolSpec], *, described: bool) -> str:
    """How to write an action. Without `described`, each tool has only its signature."""
    listing = "\n".join(
        f"- {_signature(tool)}" + (f": {' '.join(tool.description.split())}" if described else "") for tool in tools
    )
    return (files(__package__) / "prompts/actions.md").read_text(encoding="utf-8") + listing


def _signature(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in tool.parameters["properties"])
    return f"{tool.name}({', '.join(names)})"


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each JSON object in the text, an outer one before those inside it."""
    decoder = json.JSONDecoder(strict=False)  # models put real line breaks inside strings
    for opening in islice(re.finditer(r'\{\s*"', text), MAX_OBJECTS):
        try:
            yield decoder.raw_decode(text, opening.start())[0]
        except (ValueError, RecursionError):
            continue


def read_action(text: str, names: Collection[str]) -> Reply:
    """The first action in a reply. A model that writes more has guessed at the results in between."""
    objects = list(json_objects(text))
    for found in objects:
        if call := _call(found, names):
            return Reply(text, [call])
    for key, name in re.findall(r"""["'](\w+)["']\s*:\s*["'](\w+)["']""", text):
        if key in NAME_KEYS and name in names:
            return Reply(text, [ToolCall(name, fault="The action is not valid JSON. Escape each quote in a string.")])
    return Reply(next(filter(None, map(_answer, objects[:1])), text))


def make_call(name: str, arguments: object, id: str = "") -> ToolCall:
    try:
        if isinstance(arguments, str):
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        msgspec.json.encode(arguments)  # JSON can spell half a character, which no file can hold
        return ToolCall(whole(name), msgspec.convert(arguments or {}, dict[str, Any]), id)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return ToolCall(whole(name), id=id, fault="The arguments are not one valid JSON object.")


def whole(text: str) -> str:
    """The text with a question mark for each half of a character."""
    return text.encode(errors="replace").decode()


def _call(found: dict[str, Any], names: Collection[str]) -> ToolCall | None:
    key = _name_key(found)
    if not key or found[key].lower() in ENDINGS:
        return None
    given = [found[key] for key in ARGUMENT_KEYS if key in found]
    # An answer may quote a resource, which has a `name` too.
    if not (found[key] in names or key == "tool" or (key != "name" and given)):
        return None
    return make_call(found[key], given[0] if given else {name: found[name] for name in found if name != key})


def _name_key(found: dict[str, Any]) -> str:
    return next((key for key in NAME_KEYS if isinstance(found.get(key), str)), "")


def _answer(found: dict[str, Any]) -> str:
    key = _name_key(found)
    if not (found[key].lower() in ENDINGS if key else found.keys() <= {*ANSWER_KEYS, *NAME_KEYS, "thought", "done"}):
        return ""
    for value in (found.get(key) for key in (*ANSWER_KEYS, *ARGUMENT_KEYS)):
        if isinstance(value, dict):
            value = next((value[key] for key in ANSWER_KEYS if key in value), None)
        if isinstance(value, str):
            return value
    return ""
