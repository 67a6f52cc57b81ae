"""Everything that a model can do. It gets no shell."""

from collections.abc import Collection

from plangate.agent.tools import asking, explaining, planning, reading, writing
from plangate.agent.tools.tool import Effect, Tool

__all__ = ["READ_ONLY", "Effect", "Tool", "tools_with"]

READ_ONLY = (Effect.READ, Effect.ASK, Effect.PLAN)


def tools_with(effects: Collection[Effect]) -> dict[str, Tool]:
    defined = (value for module in (reading, explaining, writing, planning, asking) for value in vars(module).values())
    return {each.name: each for each in defined if isinstance(each, Tool) and each.effect in effects}
