"""What passes between plangate and a model, whichever protocol carries it."""

from typing import Any

from msgspec import Struct


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


class ToolCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any] = {}
    id: str = ""  # empty for an action that the model wrote as text
    fault: str = ""  # why it must not be run


class Reply(Struct, frozen=True):
    text: str
    calls: list[ToolCall] = []
    notice: str = ""  # plangate's own words for the person, about how the model is being used
