"""A tool is a typed function. Its signature is the schema, and its docstring instructs the model."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct

from plangate.agent.session import AgentSession
from plangate.core.errors import InputError
from plangate.engines.layout import Layout
from plangate.models.messages import ToolSpec


class Effect(StrEnum):
    READ = "read"
    ASK = "ask"  # puts a question to the person
    PLAN = "plan"  # runs providers against the real state, and changes nothing
    SAVE = "save"  # plans, and stores the plan as a run that waits
    WRITE = "write"  # edits the private copy of the source
    WITHDRAW = "withdraw"  # takes back the edits, or ends the run without the change
    GATE = "gate"  # asks the gate to apply


class ToolResult(Struct, frozen=True):
    """A result in words, and the same as data for a client that takes it. Both are masked."""

    text: str
    data: Any = None


class Tool(Struct, frozen=True):
    function: Callable[..., str | ToolResult]
    effect: Effect
    arguments: type[Struct]
    fits: Callable[[Layout], bool]  # whether it is of use on a stack

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def spec(self) -> ToolSpec:
        schema = msgspec.json.schema(self.arguments)["$defs"][self.name]
        del schema["title"]
        return ToolSpec(self.name, " ".join(str(self.function.__doc__).split()), schema)

    def __call__(self, work: AgentSession, arguments: dict[str, Any]) -> str:
        return self.answer(work, arguments).text

    def answer(self, context: object, arguments: dict[str, Any]) -> ToolResult:
        """Check the arguments and call the tool, with `context` as its first argument."""
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            checked = msgspec.convert(given, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            remedy = f"It takes: {', '.join(self.arguments.__struct_fields__)}."
            raise InputError(f"Wrong arguments for {self.name}", str(error), remedy) from None
        result = self.function(context, **msgspec.structs.asdict(checked))
        return ToolResult(result) if isinstance(result, str) else result


def on_terraform(layout: Layout) -> bool:
    return layout.runs_terraform


def on_root_modules(layout: Layout) -> bool:
    return layout.is_root_module


def tool(
    *, effect: Effect, fits: Callable[[Layout], bool] = lambda _: True
) -> Callable[[Callable[..., str | ToolResult]], Tool]:
    def define(function: Callable[..., str | ToolResult]) -> Tool:
        _, *parameters = inspect.signature(function).parameters.values()
        fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
        return Tool(function, effect, msgspec.defstruct(function.__name__, fields), fits)

    return define
