"""The tool that follows an address through the source."""

from plangate.agent.tools.tool import Answer, Effect, tool
from plangate.agent.work import Work
from plangate.pipeline.explain import explain_in
from plangate.views.explain import render


@tool(effect=Effect.READ)
def explain(work: Work, address: str) -> Answer:
    """Show where a resource, module, variable, local or output is defined, where each of its values comes from, what
    it depends on and what depends on it.
    """
    draft = work.draft
    explanation = explain_in([(draft.stack, draft.index)], address)
    return Answer(draft.secrets.scrub(render(explanation, "text")), explanation)
