"""Tools with which the model backs out: of its edits, or of the request."""

from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, tool


@tool(effect=Effect.WITHDRAW)
def give_up(work: AgentSession, reason: str) -> str:
    """End the run as failed, when the person asked for a change and you are not making it. Never just say so in text.

    `reason` tells them why, or what you need to know.
    """
    work.given_up = reason.strip() or "It gave no reason."
    return "The person was told that the change was not made."


@tool(effect=Effect.WITHDRAW)
def discard_edits(work: AgentSession) -> str:
    """Drop all unapplied edits, those of earlier requests too, and start again from the person's files."""
    work.discard()
    return "The edits are gone. Your private copy is the same as the person's files."
