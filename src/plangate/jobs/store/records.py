"""What the service writes on a pull request, and reads back as its only memory."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct, field

from plangate.connectors.chat.base import Thread
from plangate.core.cost import CostInBrief
from plangate.core.reports.run import Usage

BRANCHES = "plangate/"


class Spec(Struct, frozen=True, kw_only=True):
    """What a person confirmed. Nothing else of a conversation reaches the code agent."""

    title: str
    text: str
    stack: str = ""  # its label; empty where the repository has one


class Job(Struct, tag="job", kw_only=True):
    """The job block, in the description. The code account writes it."""

    id: str  # twelve hex digits
    repository: str
    spec: Spec
    requester: str  # PLATFORM:ID, or terminal:NAME
    requested: datetime
    language: str = "en"
    thread: Thread | None = None
    usage: Usage | None = None  # of the conversation

    @property
    def branch(self) -> str:
        return BRANCHES + self.id


class StackPlan(Struct, kw_only=True):
    stack: str  # its label
    state: str  # names the state that it writes, which is what a hold is on
    run: str = ""  # this and the next two are empty where Atlantis plans
    digest: str = ""
    changes: str = ""  # a keyed hash of the target and the unmasked changes
    empty: bool = False


class MergeVerdict(StrEnum):
    PASSED = "passed"  # once each finding in `accept` has been accepted
    FAILED = "failed"  # a check or a plan failed, or a review is incomplete
    HELD = "held"  # source must be cleared before anything runs it


class PlanRecord(Struct, tag="plan", kw_only=True):
    """The merge check's result for one head, in its one comment. The plan account writes it."""

    head: str
    verdict: MergeVerdict = field(name="gate")
    stacks: list[StackPlan] = []  # in the order to apply them
    accept: list[str] = []  # the blocking findings, each by the name that accepts it
    problems: str = ""  # for the agent, masked; empty where no edit of its own could help
    cost: CostInBrief | None = None  # of all its stacks
    after: int = 0  # the last comment that there was when planning began
    since: datetime | None = None  # when the same changes were first posted for this head, if earlier than now
    earlier: list[str] = []  # the digests that were posted then and since

    @property
    def digests(self) -> list[str]:
        return [stack.digest for stack in self.stacks if stack.digest]


class ApplyResult(StrEnum):
    STARTED = "started"
    REFUSED = "refused"  # by the gate, before anything was touched
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    APPLIED = "applied"
    UNMERGED = "unmerged"  # applied, and then the merge failed


class Attempt(Struct, tag="apply", kw_only=True):
    """One apply, in a comment of its own that is edited as it goes. The apply account writes it."""

    head: str
    digests: list[str]
    result: ApplyResult
    approver: str
    review: int  # the approval's id
    earlier: list[str] = []  # the digests that the approval was carried over from
    after: int = 0  # the last comment that there was when the result was written


class Cause(StrEnum):
    """Why the agent commits. It is the commit's mark."""

    START = "start"  # the empty commit that lets the pull request open
    SPEC = "spec"
    REVIEW = "review"
    FIX = "fix"
    CONFLICT = "conflict"


class Worked(Struct, tag="work", kw_only=True):
    """One turn of the agent. The code account writes it."""

    head: str  # that it started from
    cause: Cause
    answers: list[str] = []  # the feedback that it was given
    edited: bool = False
    overtaken: bool = False  # the pull request changed under it, so its work was dropped
    usage: Usage | None = None


class Notice(Struct, tag="notice"):
    """Something that is said once."""

    key: str


Record = Job | PlanRecord | Attempt | Worked | Notice
