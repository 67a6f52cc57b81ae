"""The tool that follows an address through the source."""

from msgspec.structs import replace

from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, ToolResult, on_terraform, tool
from plangate.commands.explain import explain_in
from plangate.core.reports.explanation import Detail, Explanation, Reach, TrailStep
from plangate.engines.kinds import layout_of
from plangate.views.explain import render

MOST_SHORT = 10  # of each list, unless the whole is asked for


@tool(effect=Effect.READ, fits=on_terraform)
def explain(work: AgentSession, address: str, full: bool = False) -> ToolResult:
    """Show where a resource, module, variable, local or output is defined, where each computed value is set, and its
    direct neighbours. `full` gives every value, each step on its way, and all that depends on it.
    """
    draft = work.draft
    index = draft.index.over(draft.index.tree)
    index.values[:0] = layout_of(draft.stack, index.tree).written_values(index)
    explanation = explain_in([(draft.stack, index)], address)
    return ToolResult(draft.secrets.scrub(render(explanation, "text") if full else _short(explanation)), explanation)


def _short(explanation: Explanation) -> str:
    definitions = [replace(found, detail=found.detail and _direct(found.detail)) for found in explanation.definitions]
    text = render(replace(explanation, definitions=definitions), "text")
    return text if definitions == explanation.definitions else f"{text}This is shortened. For the rest, set `full`."


def _direct(detail: Detail) -> Detail:
    """The detail less constants beside computed values, the steps between, and indirect neighbours."""
    computed = [replace(value, sources=_origins(value.sources)) for value in detail.values if value.sources]
    return Detail((computed or detail.values)[:MOST_SHORT], _nearest(detail.depends_on), _nearest(detail.dependents))


def _origins(steps: list[TrailStep]) -> list[TrailStep]:
    ends = [end for step in steps for end in _origins(step.sources) or [step]]
    return list({(end.name, end.file, end.line): end for end in ends}.values())[:MOST_SHORT]


def _nearest(reach: Reach) -> Reach:
    return Reach([link for link in reach.links if link.through[0] == reach.links[0].through[0]][:MOST_SHORT])
