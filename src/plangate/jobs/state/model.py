"""Where a pull request stands, and what can be done next."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Generic, TypeVar

from msgspec import Struct

from plangate.connectors.forges.base import Comment, CommitStatus, Light, Pull, PullReview
from plangate.core.cost import CostInBrief
from plangate.core.service_settings import Role
from plangate.jobs.state.facts import StackLock
from plangate.jobs.store.records import ApplyResult, Attempt, Cause, Job, PlanRecord

T = TypeVar("T")
MOST_FIXES = 3
OVERDUE = timedelta(hours=1)
# A commit by the agent ends with these lines.
MARK = "Plangate-Cause"
ANSWERS = "Plangate-Answers"


class Phase(StrEnum):
    IGNORED = "ignored"  # a draft, or not for the default branch
    NONCONFORMING = "nonconforming"
    FORK = "fork"
    WRITING = "writing"
    UNWRITTEN = "unwritten"  # the agent made nothing of the spec
    REVISING = "revising"
    UPDATING = "updating"
    CONFLICTED = "conflicted"
    PLANNING = "planning"
    HELD = "held"
    FAILING = "failing"
    BLOCKED = "blocked"  # findings wait to be fixed or accepted
    CHANGES_REQUESTED = "changes-requested"
    IN_REVIEW = "in-review"
    QUEUED = "queued"  # approved, and another pull request holds a stack
    OBSTRUCTED = "obstructed"  # approved, and the forge would refuse the merge
    APPROVED = "approved"
    REFUSED = "refused"  # the gate keeps turning down fresh plans
    APPLYING = "applying"
    APPLY_FAILED = "apply-failed"
    MERGING = "merging"
    UNMERGED = "unmerged"
    MERGED = "merged"
    BYPASSED = "bypassed"  # merged by someone else, with no apply of its head
    CLOSED = "closed"


class Posted(Struct, Generic[T]):
    record: T
    comment: Comment


class Feedback(Struct):
    """What an engineer asked the agent to change."""

    id: str
    author: str
    text: str


class Reason(Struct):
    """An engineer's command, with why."""

    by: str
    reason: str


class PullState(Struct, kw_only=True):
    pull: Pull
    phase: Phase
    now: datetime
    job: Job | None = None  # None for a person's pull request
    merge_check: Posted[PlanRecord] | None = None  # the latest, for whichever head
    merge_check_comment: Comment | None = None  # the comment to keep up to date, even if someone has edited it
    shown: datetime | None = None  # when the head's changes were first posted
    attempts: list[Posted[Attempt]] = []
    approval: PullReview | None = None  # one that counts
    accepted: dict[str, Reason] = {}  # by the names in `Planned.accept`
    cleared: Reason | None = None  # held source, for this head
    feedback: list[Feedback] = []  # not yet answered
    fixes: int = 0
    capped: bool = False  # the agent would try a fix, and has had its share
    cause: Cause | None = None  # why the agent must work now
    may_carry: bool = False  # a new plan with the same changes may keep `shown`
    may_apply: bool = False  # everything that an apply needs is so now, whether or not one has begun
    holding: list[StackLock] = []
    waits_for: list[StackLock] = []
    last_comment: int = 0
    atlantis_due: bool = False  # Atlantis must be asked, or has answered an apply
    at_atlantis: bool = False  # Atlantis has been asked, or is about to be
    given_up: int = 0  # the comment in which an engineer stopped waiting for Atlantis's apply
    asked: datetime | None = None  # when Atlantis was asked for its plan
    atlantis: CommitStatus | None = None  # its final answer to the plan, or during an apply to that
    light: tuple[Light, str] | None = None  # our status on the head
    said: set[str] = set()  # the keys of our notices
    remarks: dict[str, str] = {}  # what people need to be told, by key
    remind_hours: int = 24

    @property
    def may_cancel(self) -> bool:
        untouched = all(attempt.record.result is ApplyResult.REFUSED for attempt in self.attempts)
        return bool(self.job) and self.pull.open and untouched and not self.holding

    @property
    def overdue(self) -> bool:
        """An apply, or a plan by Atlantis, has not finished after an hour."""
        running = [
            attempt.comment.created for attempt in self.attempts[-1:] if attempt.record.result is ApplyResult.STARTED
        ]
        waiting = [self.asked] if self.asked and self.at_atlantis and self.phase is Phase.PLANNING else []
        return any(self.now - since > OVERDUE for since in running + waiting)


class PullEvent(StrEnum):
    CHANGED = "changed"  # a webhook or the poll: it says only that it is time to look
    SCAN = "scan"  # the daily one
    CANCEL = "cancel"


class Act(StrEnum):
    WRITE = "write"  # the agent works, for `State.cause`
    UPDATE = "update"
    CLOSE = "close"
    PLAN = "plan"
    ASK_ATLANTIS = "ask-atlantis"
    TELL = "tell"
    MARK = "mark"
    APPLY = "apply"  # and merge; it takes up an earlier attempt wherever that stopped


ROLES = {
    **dict.fromkeys((Act.WRITE, Act.UPDATE, Act.CLOSE), Role.CODE),
    **dict.fromkeys((Act.PLAN, Act.ASK_ATLANTIS, Act.TELL, Act.MARK), Role.PLAN),
    Act.APPLY: Role.APPLY,
}


class Step(Struct, frozen=True):
    """What to do next. It holds identifiers and our own fixed words only, since Temporal keeps it."""

    act: Act
    head: str
    key: str = ""  # of a notice
    text: str = ""  # of a notice or a status
    light: Light | None = None


class Progress(Struct, frozen=True, kw_only=True):
    """What one look found: the next step, and what a status card shows."""

    phase: Phase
    step: Step | None
    url: str
    head: str
    job: str = ""  # its id
    in_chat: bool = False
    capped: bool = False
    overdue: bool = False  # an apply has not finished after an hour
    cost: CostInBrief | None = None  # of the head's plan
