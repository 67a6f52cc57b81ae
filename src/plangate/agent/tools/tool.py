"""A tool is a typed function. Its signature is the schema, and its docstring instructs the model."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from plangate.agent.work import Work
from plangate.changes.errors import InputError
from plangate.models.messages import ToolSpec


class Effect(StrEnum):
    READ = "read"
    ASK = "ask"  # puts a question to the person
    PLAN = "plan"  # runs providers against the real state, and changes nothing
    WRITE = "write"  # edits the private copy of the source
    GATE = "gate"  # asks the gate to apply


class Tool(Struct, frozen=True):
    function: Callable[..., str]
    effect: Effect
    arguments: type[Struct]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self.arguments)["$defs"][self.name]
        del schema["title"]
        return ToolSpec(self.name, " ".join(str(self.function.__doc__).split()), schema)

    def __call__(self, work: Work, arguments: dict[str, Any]) -> str:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            checked = msgspec.convert(given, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            remedy = f"It takes: {', '.join(self.arguments.__struct_fields__)}."
            raise InputError(f"Wrong arguments for {self.name}", str(error), remedy) from None
        return self.function(work, **msgspec.structs.asdict(checked))


def tool(*, effect: Effect) -> Callable[[Callable[..., str]], Tool]:
    def define(function: Callable[..., str]) -> Tool:
        _, *parameters = inspect.signature(function).parameters.values()
        fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
        return Tool(function, effect, msgspec.defstruct(function.__name__, fields))

    return define
