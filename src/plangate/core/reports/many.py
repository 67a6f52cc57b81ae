"""One report on many stacks, and how stacks read each other. Everything here is masked."""

from enum import StrEnum

from msgspec import Struct, field

from plangate.core.cost import Cost
from plangate.core.plan import Counts
from plangate.core.review import Review, Verdict

MANY_FORMAT = 1


class Reader(Struct, frozen=True):
    """Another stack that reads this one's outputs."""

    stack: str
    outputs: tuple[str, ...] | None  # None where it takes them all
    via: str  # the address that reads them


class StackStatus(StrEnum):
    """How one stack's run ended, worst first."""

    BLOCKED = "blocked"
    FAILED = "failed"
    NOT_CHECKED = "not-checked"
    CHANGES = "changes"
    UNCHANGED = "unchanged"


class StackResult(Struct, kw_only=True):
    stack: str
    folder: str  # relative to the repository
    result: StackStatus
    production: bool = False
    run: str = ""
    status: str = ""  # the run's
    digest: str | None = None
    review: Review | None = None
    error: str = ""
    notes: list[str] = []
    next_step: str = ""


class StackGroup(Struct):
    """Stacks whose results are identical."""

    result: StackStatus
    stacks: list[str]


class VersionChange(Struct, kw_only=True):
    kind: str  # provider, module or program
    name: str
    before: str
    after: str
    stacks: list[str] = []


class ManyReport(Struct, kw_only=True):
    version: int = MANY_FORMAT
    verdict: Verdict
    counts: Counts = field(default_factory=Counts)  # over all the stacks
    cost: Cost | None = None  # likewise
    stacks: list[StackResult] = []  # worst first
    groups: list[StackGroup] = []
    not_reached: int = 0
    versions: list[VersionChange] = []
    notes: list[str] = []
    order: list[list[str]] = []  # steps, where stacks read each other; those in one step are independent
    destroying: bool = False
    logins: list[str] = []
    expected: str = ""
    unexpected: list[str] = []  # the stacks that do not meet `expected`


class ListedStack(Struct, kw_only=True):
    name: str
    folder: str
    workspace: str
    var_files: tuple[str, ...]
    backend: str
    profile: str
    account: str
    production: bool
    version: str  # what it pins
    reads: list[str]


class Listing(Struct, kw_only=True):
    version: int = MANY_FORMAT
    stacks: list[ListedStack]
    apply_order: list[list[str]]
    destroy_order: list[list[str]]
    notes: list[str]
