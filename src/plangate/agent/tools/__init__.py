"""Everything that a model can do. It gets no shell."""

from collections.abc import Collection

from plangate.agent.tools import asking, explaining, planning, reading, withdrawing, writing
from plangate.agent.tools.tool import Effect, Tool
from plangate.engines.layout import Layout

__all__ = ["READ_ONLY", "Effect", "Tool", "tools_for"]

READ_ONLY = (Effect.READ, Effect.ASK, Effect.PLAN)


def tools_for(layout: Layout, effects: Collection[Effect]) -> dict[str, Tool]:
    """The tools that have one of these effects, and that fit the stack."""
    modules = (reading, explaining, writing, planning, asking, withdrawing)
    defined = (value for module in modules for value in vars(module).values())
    return {
        tool.name: tool for tool in defined if isinstance(tool, Tool) and tool.effect in effects and tool.fits(layout)
    }
