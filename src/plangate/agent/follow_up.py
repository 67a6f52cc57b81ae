"""What it takes to follow on from an earlier run: its stack, and the end of the plans that a revision replaces."""

import getpass
from collections.abc import Sequence
from contextlib import suppress

from plangate.core.errors import InputError, Refused
from plangate.core.reports.run import Decision, Status
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.gate import gate
from plangate.models.choose import ModelChoice
from plangate.models.local import STRONGER
from plangate.runs.conversation import conversation_of, origin_of, up_to
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.stacks.locate import locate

NO_FOLLOW_UPS = "The embedded model cannot take a follow-up"


def stack_to_continue(run: Run, *, sandbox: bool = False) -> tuple[Stack, Settings]:
    """The run's own stack. A conversation that is in the sandbox stays there."""
    result, made = report(run), conversation_of(run)
    if result.kind == "review" or not (made or result.stack):
        detail = f"Run {run.id} is a review, or does not say which stack it was made in."
        raise InputError("That run cannot be continued", detail, "Make a new request, and say all that you want.")
    sandbox = sandbox or result.sandbox
    if made and not (run.repository / made.folder).exists():  # a new stack, which only its approval makes
        made = conversation_of(origin_of(run))
    if made:
        return locate(run.repository / made.folder, sandbox=sandbox, name=made.stack)
    return locate(run.repository, sandbox=sandbox, name=result.stack)


def runs_to_follow(last: Run, choice: ModelChoice) -> list[Run]:
    """The conversation so far, oldest first. It refuses one that cannot go on."""
    if not choice.hosted:
        remedy = f"Make a new request, and say all that you want. {STRONGER}"
        raise InputError(NO_FOLLOW_UPS, "It reads each request by itself.", remedy)
    if last.is_working or origin_of(last).is_working:
        detail = f"Run {last.id} is being planned or applied, or waits at another terminal."
        raise Refused("The run is in progress", detail, "Wait until it ends.")
    return up_to(last)


def _with_related(run: Run) -> list[Run]:
    """The runs of the same proposal, one for each stack."""
    with suppress(Refused):  # it was pruned meanwhile
        return [Run(run.repository, related.run) for related in report(run).related] or [run]
    return []


def decline_replaced(earlier: Sequence[Run], run: Run, stack: Stack) -> None:
    """Decline the conversation's earlier proposals that still wait, so that nobody approves one by mistake."""
    by = f"{getpass.getuser()} (replaced by run {run.id})"
    for before in (one for first in earlier for one in _with_related(first)):
        with suppress(Refused):  # it was decided or pruned meanwhile
            result = report(before)
            waits = result.kind == "ask" and result.status in (Status.WAITING, Status.BLOCKED)
            if waits and result.digest and result.sandbox == stack.sandbox:
                gate.decline(before, Decision(digest=result.digest, approved=False, by=by))
