"""The result of judging a plan. Everything here is masked, so it may be stored and shown."""

from enum import StrEnum
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from plangate.core.cost import Cost
from plangate.core.plan import Action, Counts, OutputChange
from plangate.core.use import Use
from plangate.secrets.masking import NOTHING, Masked, own_words

UNPLANNED = own_words("what the change does")  # not covered where held source keeps a plan from being made
REVIEW_FORMAT = 1
Text = TypeVar("Text", bound=str)


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"

    @property
    def blocks(self) -> bool:
        return self in (Severity.CRITICAL, Severity.HIGH)

    @property
    def rank(self) -> int:
        """Its place in the order, with zero for the worst."""
        return list(Severity).index(self)


class Verdict(StrEnum):
    SAFE_TO_SHIP = "SAFE_TO_SHIP"
    CHANGE_BLOCKED = "CHANGE_BLOCKED"


class Outcome(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INCOMPLETE = "INCOMPLETE"


class _Finding(Struct, Generic[Text], kw_only=True):
    rule: str
    severity: Severity
    address: Text  # empty when it is about the whole plan
    summary: Text  # one plain sentence that names the object
    meaning: Text = cast(Text, "")  # what it means for this resource
    remedy: Text = cast(Text, "")
    reviewer: str = ""
    aliases: list[str] = []  # other names that the rule answers to here, such as SEC-001
    exceeds_aliases: bool = False  # it opens more than they stand for, so a waiver that names one does not cover it
    attribute: list[str | int] = []  # the path of the value at fault
    other_attributes: list[list[str | int]] = []  # more values of this resource with the same fault
    before: Any = None
    after: Any = None
    related: list[Text] = []  # other addresses with the same cause
    moves: list[tuple[Text, Text]] = []  # the `moved` blocks that would keep the objects: from, to
    loses_data: bool = False
    file: str = ""  # relative to the repository's root
    line: int = 0
    argument: str = ""  # of the module call at that line, if the resource is in a downloaded module
    dependents: list[Text] = []  # the blast radius
    predicted: bool = False
    by_model: bool = False
    waived: str = ""  # the reason, when a waiver covers it

    @property
    def key(self) -> str:
        """How a person names this finding to accept it."""
        return f"{self.rule}:{self.address}"


class Finding(_Finding[Masked], kw_only=True):
    """One risk, as a review reports it."""


class RawFinding(_Finding[str], kw_only=True):
    """A finding that may still quote a secret. It has to be masked before it can join a review."""


class Reviewer(Struct):
    name: str
    status: Outcome
    reasons: list[Masked] = []  # why it is INCOMPLETE, or why a model blocked
    by_model: bool = False


class Edit(Struct, gc=False):
    """One attribute that an update or a replacement changes, or one key in a new resource's masked document."""

    attribute: str
    before: Any
    after: Any
    forces_replacement: bool = False


class ChangeSummary(Struct, gc=False):
    address: Masked
    type: str
    action: Action
    edits: list[Edit] = []
    moved_from: Masked = NOTHING
    imported: bool = False
    deposed: str = ""
    provisioners: list[str] = []
    name: str = ""  # what the cloud calls it
    before: dict[str, Any] | None = None  # every attribute that is not null
    after: dict[str, Any] | None = None
    arguments: dict[str, tuple[str, ...]] = {}  # of a new one: what the source sets, with the blocks that each reads
    creates_first: bool = False
    reason: str = ""  # Terraform's `action_reason`


class Undo(Struct):
    """What reverting the source would not take back, by address."""

    lost: dict[Masked, str] = {}  # with what each holds
    one_way: list[Masked] = []
    not_known: list[Masked] = []  # it runs a command, or its type is unclassified
    made_anew: list[Masked] = []  # it can be made again, but not as the same object
    restarts: list[Masked] = []
    restarts_later: list[Masked] = []  # in its maintenance window


class Checkout(Struct):
    """The commit that a plan was made at."""

    commit: str
    branch: str = ""
    uncommitted: int = 0  # files
    behind: int = 0  # the commits of `main_branch`, as last fetched, that it lacks
    main_branch: str = ""


class WarningPlace(Struct, frozen=True, order=True):
    """Where a warning points. A plan file knows only the block."""

    file: str = ""  # relative to the repository's root
    line: int = 0
    block: str = ""

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.block} at {position}" if self.block and position else self.block or position


class PlanWarning(Struct):
    """Something that Terraform warned of, with each place where it did. It never blocks."""

    summary: Masked
    detail: Masked = NOTHING
    places: list[WarningPlace] = []


class Review(Struct, kw_only=True):
    version: int = REVIEW_FORMAT
    verdict: Verdict
    counts: Counts = field(default_factory=Counts)
    changes: list[ChangeSummary] = []
    findings: list[Finding] = []  # new with this change, worst first
    existing: list[Finding] = []  # there before; they never block
    waived: list[Finding] = []
    warnings: list[PlanWarning] = []
    reviewers: list[Reviewer] = []
    use: list[Use] = []  # of each destroyed object that the account was asked about
    outputs: list[OutputChange] = []
    invocations: list[Masked] = []
    reads: list[ChangeSummary] = []  # data sources that are put off until the apply
    drift: list[ChangeSummary] = []  # what was changed outside since the last apply
    undo: Undo | None = None
    checkout: Checkout | None = None
    cost: Cost | None = None  # none where nothing was planned, and in the reviews of earlier versions
    covered: list[str] = []
    not_covered: list[Masked] = []
    predicted: bool = False
    run: str = ""  # set when the review is kept as a run

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity.blocks]

    @property
    def is_held(self) -> bool:
        """Whether vetting held the source, so that nothing was planned."""
        return UNPLANNED in self.not_covered

    @property
    def incomplete(self) -> list[Reviewer]:
        return [reviewer for reviewer in self.reviewers if reviewer.status is Outcome.INCOMPLETE]


def without_own_values(review: Review) -> Review:
    """What several stacks can have in common: an update keeps its edits, and loses the ids and names around them."""
    changes = [
        change if change.action is Action.CREATE else replace(change, before=None, after=None)
        for change in review.changes
    ]
    edited = (Action.UPDATE, Action.NO_OP)
    changes = [replace(change, name="") if change.action in edited else change for change in changes]
    return replace(review, changes=changes, reads=[], drift=[])


def with_values_within(review: Review, size: int) -> Review:
    """The review for a message of limited size. If its values take more bytes than this, it has only its edits."""
    if len(msgspec.json.encode([review.changes, review.reads, review.drift, review.outputs])) <= size:
        return review
    changes = [replace(change, before=None, after=None, arguments={}) for change in review.changes]
    outputs = [OutputChange(output.name, output.action) for output in review.outputs]
    return replace(review, changes=changes, outputs=outputs, reads=[], drift=[])
