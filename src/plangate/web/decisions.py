"""Turns what a page sends into a task, and waits until the gate has taken it or refused it."""

import getpass

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.errors import InputError, Refused
from plangate.core.person import is_reason
from plangate.core.reports.run import Decision
from plangate.runs import artifacts
from plangate.runs.store import Run
from plangate.secrets.masking import environment_secrets
from plangate.web.orders import Ask, Decide, DecideFix
from plangate.web.room import Room, ShownRun
from plangate.web.tasks import Task


class PageDecision(Struct, forbid_unknown_fields=True):
    """All that a page can say. It cannot name who decides, or declare an emergency."""

    digest: str
    approved: bool
    confirmed: str = ""
    reasons: list[str] = []  # in the order of the card's findings, which the digest fixes


class TypedAnswer(Struct, forbid_unknown_fields=True):
    number: int
    text: str


def ask(room: Room, order: Ask) -> str:
    """The new run's id."""
    if order.follows:
        room.find(order.follows)
    task = room.tasks.start(replace(order, sandbox=order.sandbox or room.in_sandbox))
    task.wait_until(lambda: task.run)
    if not task.run:
        _raise_failure(task)
    return task.run


def decide(room: Room, run: Run, choice: PageDecision) -> None:
    seen = _within_reach(room, run, choice)
    keys, scrub = seen.run.demands.accept if seen.run.demands and choice.approved else [], environment_secrets().scrub
    accepted = {key: scrub(text.strip()) for key, text in zip(keys, choice.reasons, strict=False) if is_reason(text)}
    decision = replace(
        _decision(choice), accepted=accepted, confirmed=choice.confirmed.strip() if choice.approved else ""
    )
    _see_taken(room, run, Decide(run.id, decision), artifacts.DECISION)


def decide_fix(room: Room, run: Run, choice: PageDecision) -> None:
    _within_reach(room, run, choice)
    _see_taken(room, run, DecideFix(run.id, _decision(choice)), artifacts.FIXED)


def answer(room: Room, run: Run, given: TypedAnswer) -> None:
    if not given.text.strip():
        raise InputError(
            "The answer is empty", "Nothing was sent.", "Type an answer, or press Stop to end the request."
        )
    _request_behind(room, run).answer(given.number, given.text.strip())


def stop(room: Room, run: Run) -> None:
    _request_behind(room, run).interrupt()


def _request_behind(room: Room, run: Run) -> Task:
    task = room.tasks.latest(run.id)
    if not task or not task.is_request or task.done.is_set():
        raise Refused("That request is not in progress here", "It has ended, or it was made elsewhere.")
    return task


def _decision(choice: PageDecision) -> Decision:
    return Decision(digest=choice.digest, approved=choice.approved, by=f"{getpass.getuser()} (browser)")


def _within_reach(room: Room, run: Run, choice: PageDecision) -> ShownRun:
    seen = room.seen(run)
    if room.in_sandbox and choice.approved and not seen.run.sandbox:
        detail = "This Control Room was started with --sandbox, and the run was made outside the sandbox."
        raise Refused("Nothing real is touched from here", detail, "Start it without --sandbox to approve this.")
    return seen


def _see_taken(room: Room, run: Run, order: Decide | DecideFix, mark: str) -> None:
    """Start an order, and wait for its `mark` on the run. A mark that was there already is another's."""
    earlier, task = run.has(mark), room.tasks.start(order)
    task.wait_until(lambda: not earlier and run.has(mark) and _is_ours(run, mark, order))
    _raise_failure(task)


def _is_ours(run: Run, mark: str, order: Decide | DecideFix) -> bool:
    return run.load(mark, Decision) == order.decision


def _raise_failure(task: Task) -> None:
    """Raise a task's failure, once, to the page that asked."""
    failure, task.failure = task.failure, None
    if failure:
        raise Refused(failure.summary, failure.detail, failure.remedy)
