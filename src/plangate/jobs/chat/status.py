"""The one status card of a job, and the few replies that tell its requester to look."""

import time
from typing import Literal

from msgspec.structs import replace

from plangate.connectors.chat.base import Button, ChatCard
from plangate.core.cost import CostInBrief, dollars
from plangate.jobs.chat.conversation import OPENING, UNOPENED, Conversation, Mark, MessageKind, key_of
from plangate.jobs.chat.requests import can_cancel, person_of
from plangate.jobs.chat.specs import cancel_button, spend
from plangate.jobs.chat.texts import text
from plangate.jobs.state.model import Phase, Progress
from plangate.jobs.store.records import Job

CAPPED, OVERDUE, STUCK = "capped", "overdue", "stuck"
HOUR, DAY = 3600, 86_400

_STATES: dict[str, tuple[str, ...]] = {
    "working": (
        *(OPENING, Phase.WRITING, Phase.REVISING, Phase.UPDATING, Phase.PLANNING),
        *(Phase.APPROVED, Phase.APPLYING, Phase.MERGING),
    ),
    "waiting": (
        *(Phase.IGNORED, Phase.NONCONFORMING, Phase.CONFLICTED, Phase.HELD, Phase.BLOCKED),
        *(Phase.CHANGES_REQUESTED, Phase.IN_REVIEW, Phase.QUEUED, Phase.OBSTRUCTED),
    ),
    "failed": (
        *(UNOPENED, Phase.FORK, Phase.UNWRITTEN, Phase.FAILING, Phase.REFUSED, Phase.APPLY_FAILED, Phase.UNMERGED),
        *(Phase.BYPASSED, CAPPED, OVERDUE, STUCK),
    ),
    "done": (Phase.MERGED,),
    "stopped": (Phase.CLOSED,),
}
OUTCOMES = {str(state): outcome for outcome, states in _STATES.items() for state in states}
TONES: dict[str, Literal["plain", "waiting", "good", "bad"]] = {"waiting": "waiting", "failed": "bad", "done": "good"}
ENDED = (Phase.MERGED, Phase.BYPASSED, Phase.CLOSED)


def state_of(progress: Progress, *, failing: bool = False) -> str:
    applying = progress.phase is Phase.APPLYING  # a plan by Atlantis can be overdue too, and has changed nothing
    flags = {OVERDUE: progress.overdue and applying, STUCK: failing or progress.overdue, CAPPED: progress.capped}
    raised = [] if progress.phase in ENDED else [state for state, holds in flags.items() if holds]
    return raised[0] if raised else progress.phase.value


def status_card(job: Job, state: str, url: str = "", cost: CostInBrief | None = None) -> ChatCard:
    """The card that shows a job's state. Its fields start as a spec card's do."""
    language, outcome = job.language, OUTCOMES[state]
    fields = {
        "label.repository": job.repository,
        "label.stack": job.spec.stack,
        "label.cost": _cost_text(language, cost) if cost else "",
        "label.status": text(language, f"outcome.{outcome}"),
        "label.next": text(language, f"next.{state}"),
    }
    return ChatCard(
        title=job.spec.title,
        text=text(language, f"state.{state}"),
        fields=[(text(language, label), value) for label, value in fields.items() if value],
        buttons=[Button(text(language, "label.link"), url=url)] if url else [],
        tone=TONES.get(outcome, "plain"),
    )


def _cost_text(language: str, cost: CostInBrief) -> str:
    parts = {
        text(language, "cost.monthly", amount=dollars(cost.monthly_difference, signed=True)): cost.monthly_difference,
        text(language, "cost.usage_based", count=cost.usage_based): cost.usage_based,
        text(language, "cost.not_priced", count=cost.not_priced): cost.not_priced,
    }
    return " ".join(part for part, amount in parts.items() if amount)


def keep_status(
    conversation: Conversation,
    job: Job,
    state: str,
    url: str = "",
    *,
    cancel: bool = False,
    cost: CostInBrief | None = None,
) -> None:
    card, status = status_card(job, state, url, cost), conversation.status
    card.buttons += [cancel_button(job.language)] if cancel else []
    if status and replace(status.card, tag="") == card:
        return
    mark = Mark(MessageKind.STATUS, state, person_of(job), job.language, since=int(time.time()))
    if not (status and conversation.edit(status, card, mark)):
        conversation.post(card, mark, key_of("status after", status.id if status else ""))


def show(conversation: Conversation, job: Job, progress: Progress, *, failing: bool) -> None:
    state = state_of(progress, failing=failing)
    cancel = progress.phase not in ENDED and can_cancel(conversation, progress.phase)
    keep_status(conversation, job, state, progress.url, cancel=cancel, cost=progress.cost)
    spend(conversation, "spec.confirmed")
    if OUTCOMES[state] not in ("working", "waiting"):  # an edit notifies nobody
        mark = Mark(MessageKind.NOTE, key_of("ended", state), person_of(job), job.language)
        conversation.reply(status_card(job, state, progress.url), mark)


def remind(conversation: Conversation, job: Job, progress: Progress, hours: int) -> None:
    """Remind the requester, at most once a day, of a job that has waited that long for a person."""
    state, status, now = state_of(progress), conversation.status, time.time()
    if not status or status.mark.key != state or OUTCOMES[state] == "working" or progress.phase in ENDED:
        return
    if (waited := int(now - status.mark.since) // HOUR) >= hours:
        card = status_card(job, state, progress.url)
        card.text = text(job.language, "reply.reminder", hours=waited, text=card.text)
        conversation.reply(
            card, Mark(MessageKind.NOTE, key_of("reminder", str(now // DAY)), person_of(job), job.language)
        )
