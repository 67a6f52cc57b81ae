"""A run as every door shows it. Everything here is masked."""

from enum import StrEnum

from msgspec import Struct

from plangate.core.plan import Resource
from plangate.core.review import PlanWarning, Review, Verdict
from plangate.core.stack import Target
from plangate.secrets.masking import NOTHING, Masked

RUN_FORMAT = 1
UNSAVED_STATE = "errored.tfstate"  # Terraform's name for a state that the backend would not take
APPLY_LOG = "apply.log"  # unmasked, and in a run's folder only until its apply has been seen to end
NOT_MADE = "The change that was asked for was not made."  # how the error begins when nothing broke


class Status(StrEnum):
    WAITING = "waiting"
    BLOCKED = "blocked"
    DECLINED = "declined"
    APPLIED = "applied"
    FAILED = "failed"
    UNKNOWN = "unknown"
    NO_CHANGES = "no-changes"
    ANSWERED = "answered"
    RUNNING = "running"
    EXPIRED = "expired"
    REVIEWED = "reviewed"


OPEN = (Status.WAITING, Status.BLOCKED, Status.UNKNOWN)


class Usage(Struct):
    model: str
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars; None when the model's price is not known


class Decision(Struct, kw_only=True):
    """A person's answer to one exact plan."""

    digest: str
    approved: bool = True
    confirmed: str = ""  # the target's name, as they typed it
    accepted: dict[str, str] = {}  # a reason for each `Finding.key`
    unattended: bool = False
    emergency: str = ""  # the reason for passing a check that could not run
    by: str = ""


class Decided(Struct, kw_only=True):
    """A `Decision` as it may be shown: who took it, and why."""

    approved: bool
    by: Masked
    unattended: bool = False
    confirmed: Masked = NOTHING
    accepted: dict[str, Masked] = {}


class ApprovedEdit(Struct, kw_only=True):
    """An edit of the source that answered a run's findings. The run that followed it takes over."""

    by: Masked
    diff: Masked = NOTHING
    new_run: str | None = None
    verdict: Verdict | None = None  # of the new run
    error: Masked = NOTHING  # why there is none


class Demands(Struct):
    """What an approval of this plan must hold."""

    confirm: str = ""  # the name to type, or empty where `yes` is enough
    accept: list[str] = []  # the findings that each need a reason
    data_stores: list[str] = []  # the data that typing the name gives up
    impossible: str = ""  # why no ordinary approval can do
    in_emergency: "Demands | None" = None  # what a person at a terminal must then give instead


class RelatedRun(Struct):
    """One stack's run, of a proposal that reaches several."""

    stack: str
    run: str
    production: bool
    status: Status | None = None  # as it is now; None once the run has been pruned
    next_step: str = ""


class RunReport(Struct, kw_only=True):
    version: int = RUN_FORMAT
    run: str
    kind: str  # ask, plan or review
    status: Status
    created: str
    request: Masked = NOTHING
    stack: str = ""  # its label, which is known even if no target was
    sandbox: bool = False  # nothing real was used to make it, as with --sandbox or --offline
    stopped: bool = False  # it is `failed` only because it was interrupted before it had a plan
    digest: str | None = None
    plan_file: str | None = None
    diff: Masked = NOTHING
    target: Target | None = None
    review: Review | None = None
    demands: Demands | None = None
    decision: Decided | None = None
    fix: ApprovedEdit | None = None
    notes: list[Masked] = []  # what the card calls out
    related: list[RelatedRun] = []  # every run of the same proposal, this one too, in the order of approval
    stock_reasons: list[str] = []  # why a command ran without the relay
    model_summary: Masked = NOTHING  # a model's words, never evidence
    answer: Masked | None = None
    answer_by_model: bool = False
    resources: list[Resource] = []  # what the apply touched, as read back from the state
    gone: list[Masked] = []  # what it removed from the state
    unfinished: list[Masked] = []  # what it was to change and did not
    warnings: list[PlanWarning] = []  # the apply's; the review has the plan's
    error: Masked = NOTHING
    next_step: str = ""
    usage: Usage | None = None
    emergency: str = ""
    uncommitted: list[str] = []  # an emergency apply's source that no commit holds yet
    unsaved_state: str = ""  # the file with a state that the backend did not take, for as long as it is there

    @property
    def place(self) -> str:
        return self.target.name if self.target else self.stack

    @property
    def state(self) -> str:
        """The status as a person is told it. Scripts read `status`, in which these two have no name."""
        return "fixed" if self.fix and not self.decision else "stopped" if self.stopped else self.status

    @property
    def is_not_made(self) -> bool:
        """Whether it failed only because the model would not or could not make the change."""
        return self.error.startswith(NOT_MADE)

    @property
    def is_accepted(self) -> bool:
        """Whether a person approved the plan although its review blocks it."""
        blocked = self.review and self.review.verdict is Verdict.CHANGE_BLOCKED
        return bool(blocked and self.decision and self.decision.approved)

    @property
    def needs_a_person(self) -> bool:
        return bool(self.uncommitted or self.unsaved_state) or (bool(self.next_step) and self.status in OPEN)
