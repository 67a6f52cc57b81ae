"""Shortens a conversation before it overflows the model's context."""

from dataclasses import replace

from pydantic_ai import messages as wire

CHARACTERS_A_TOKEN = 3  # too few for prose, and about right for source and JSON
SHORT = 1_000  # characters. A result this short stays, as a person's answer does.
RESULT_IN_TEXT = "Result of "  # how a result begins for a model with no tool calls
TRIMMED = "(This result was trimmed to save room. Call the tool again if you need it.)"


def trimmed(history: list[wire.ModelMessage], unsent: wire.ModelRequest, tokens: int) -> list[wire.ModelMessage]:
    """The history, cut to half of `tokens` if it would exceed them. Cutting seldom keeps the provider's cache of use.

    Old results go first, and then old turns. The opening request and the model's last reply always stay.
    """
    room = tokens * CHARACTERS_A_TOKEN
    size = sum(map(_size, [*history, unsent]))
    if size <= room:
        return history
    kept = list(history)
    for number, message in enumerate(history):
        if number and size > room // 2 and isinstance(message, wire.ModelRequest):
            kept[number] = replace(message, parts=[_without_result(part) for part in message.parts])
            size -= _size(message) - _size(kept[number])
    while size > room // 2 and len(kept) > 2:
        size -= _size(kept.pop(1)) + _size(kept.pop(1))  # a reply, and the results of its calls
    return kept


def _without_result(part: wire.ModelRequestPart) -> wire.ModelRequestPart:
    if isinstance(part, wire.ToolReturnPart) and len(str(part.content)) > SHORT:
        return wire.ToolReturnPart(part.tool_name, TRIMMED, part.tool_call_id)
    if isinstance(part, wire.UserPromptPart) and len(text := str(part.content)) > SHORT:
        return replace(part, content=TRIMMED) if text.startswith(RESULT_IN_TEXT) else part
    return part


def _size(message: wire.ModelMessage) -> int:
    return sum(len(str(getattr(part, "content", None) or getattr(part, "args", ""))) for part in message.parts)
