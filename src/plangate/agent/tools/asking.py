"""Tools that turn to the person. None of them applies: they can only ask the gate."""

import time

from plangate.agent.session import AgentSession
from plangate.agent.tools.planning import current_review
from plangate.agent.tools.tool import Effect, tool
from plangate.core.errors import Refused


@tool(effect=Effect.ASK)
def ask_person(work: AgentSession, question: str) -> str:
    """Ask the person one short question, when a wrong guess would be costly. Never ask for approval or a secret."""
    started = time.monotonic()
    answer = work.person.answer(work.draft.secrets.scrub(question)[:1000])
    work.waited += time.monotonic() - started
    if answer is None:
        return "Nobody is there to answer. Take a safe default and say so, or finish by stating your question."
    if not answer.strip():
        return "The person gave no answer. Take a safe default and say so, or finish by stating your question."
    return f"The person answers: {answer}"


@tool(effect=Effect.GATE)
def terraform_apply(work: AgentSession, summary: str = "") -> str:
    """Ask the person to approve and apply the current plan. `summary` says in a sentence what it does and why."""
    return _offer(work, summary)


@tool(effect=Effect.GATE)
def terraform_destroy(work: AgentSession, summary: str = "") -> str:
    """Plan the destruction of everything in the stack, and ask the person to approve it."""
    work.plan(destroy=True)
    return _offer(work, summary)


def _offer(work: AgentSession, summary: str) -> str:
    review = work.plan() if work.draft.editor.only_dockerfiles else current_review(work)
    if work.had_refused_write and not (work.edited or work.teardown):
        remedy = "Make the edit again, or say why it cannot be made."
        raise Refused("Your edit was not written", "The plan does not hold it, so the person was not asked.", remedy)
    if objections := work.send_back(review, summary):
        remedy = "Fix them and plan again. If the request itself requires them, make the same call again."
        raise Refused("The person was not asked, and nothing was applied", objections, remedy)
    work.submit(summary)
    return "The plan went to the person."
