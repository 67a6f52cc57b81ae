"""What a plan will do, in the same shape for every engine. Values here are real: mask them before showing them."""

from enum import Enum, StrEnum
from typing import Any, Final

from msgspec import Struct, field

from plangate.core.diagnostic import Diagnostic
from plangate.secrets.masking import Secrets

AttributePath = tuple[str | int, ...]
KUBERNETES = "kubernetes.io"  # `Change.provider` of an object in a cluster
MAY_BE_REPLACED = "may be replaced"  # `Change.reason` of a replacement that the tool decides on only when it runs
# `Change.reason` of an add or an edit that was read from the source starts with this, and goes on with why.
NOT_PLANNED = "not planned: "


class Unknown(Enum):
    """A value that is known only after apply. It is neither absent nor safe, so it has no truth value."""

    VALUE = "(known after apply)"

    def __bool__(self) -> bool:
        raise TypeError("a value that is known only after apply is neither true nor false")


UNKNOWN: Final = Unknown.VALUE


class Action(StrEnum):
    NO_OP = "no-op"
    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"
    REPLACE = "replace"
    FORGET = "forget"
    CREATE_AND_FORGET = "create-and-forget"
    UNRECOGNISED = "unrecognised"


class Change(Struct, kw_only=True, gc=False):
    """One managed object before and after. Each unknown part of `after` is `UNKNOWN`."""

    address: str
    type: str
    name: str
    action: Action
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    module: str = ""  # module.a["x"].module.b, or empty in the root
    index: int | str | None = None
    block: str = ""  # the address with no instance keys: module.a.module.b.aws_vpc.main
    provider: str = ""
    sensitive: tuple[AttributePath, ...] = ()  # marked on either side; the empty path marks everything
    replace_paths: tuple[AttributePath, ...] = ()
    creates_first: bool = False
    reason: str = ""  # Terraform's action_reason, or the actions themselves when they are not recognised
    moved_from: str = ""
    imported: bool = False
    deposed: str = ""

    @property
    def destroys(self) -> bool:
        return self.action in (Action.DELETE, Action.REPLACE)

    @property
    def does_something(self) -> bool:
        return self.action is not Action.NO_OP or self.imported or bool(self.moved_from)


class Configured(Struct, kw_only=True, gc=False):
    """What the plan says of one resource or data block. Addresses are absolute, with no instance keys."""

    # For each top-level argument or nested block, the resource and data blocks that it reads, traced through modules.
    references: dict[str, tuple[str, ...]] = {}
    arguments: frozenset[str] = frozenset()  # those that the source sets
    depends_on: tuple[str, ...] = ()  # count, for_each and depends_on
    provisioners: tuple[str, ...] = ()
    provider: str = ""  # the configuration that it uses, with its alias
    region: str = ""  # that configuration's, if the plan gives it


class ModuleCall(Struct, frozen=True):
    address: str
    source: str
    version: str = ""


class OutputChange(Struct, frozen=True):
    name: str
    action: Action
    before: Any = None  # a marked value is hidden as soon as it is read, and the others in a review
    after: Any = None


class Gap(Struct, frozen=True):
    """Something that the evidence does not cover."""

    address: str
    reason: str
    blocks: bool = False
    minor: bool = False  # it has no bearing on the change


class Counts(Struct):
    create: int = 0
    update: int = 0
    delete: int = 0
    replace: int = 0
    forget: int = 0
    import_: int = field(default=0, name="import")
    move: int = 0


class Plan(Struct, kw_only=True):
    changes: list[Change] = []  # every managed object, the unchanged ones too
    data: list[Change] = []  # data sources; `after` is what was read, or will be at apply
    drift: list[Change] = []
    outputs: list[OutputChange] = []  # only those that change
    invocations: list[str] = []  # addresses of the actions that the apply runs
    configured: dict[str, Configured] = {}  # by `Change.block`
    modules: list[ModuleCall] = []
    regions: list[str] = []
    gaps: list[Gap] = []
    warnings: list[Diagnostic] = []  # what the program warned of while it planned
    secrets: Secrets = field(default_factory=Secrets)
    version: str = ""
    errored: bool = False
    deferred: list[str] = []
    targeted: bool = False
    changes_only: bool = False  # resources that do not change are left out, as in another tool's preview
    predicted: bool = False  # made on a made-up state, or from two plans

    @property
    def counts(self) -> Counts:
        actions = [change.action for change in self.changes]
        both = actions.count(Action.CREATE_AND_FORGET)
        return Counts(
            create=actions.count(Action.CREATE) + both,
            update=actions.count(Action.UPDATE),
            delete=actions.count(Action.DELETE),
            replace=actions.count(Action.REPLACE),
            forget=actions.count(Action.FORGET) + both,
            import_=sum(change.imported for change in self.changes),
            move=sum(bool(change.moved_from) for change in self.changes),
        )

    @property
    def is_empty(self) -> bool:
        return not (self.outputs or self.invocations or self.deferred or any(c.does_something for c in self.changes))


class Resource(Struct, frozen=True):
    """One object in the state, masked."""

    address: str
    type: str
    values: dict[str, Any]


class State(Struct, frozen=True):
    """What exists. The resources and outputs are masked; the secrets are for masking other text."""

    resources: list[Resource]
    outputs: dict[str, Any]
    secrets: Secrets


NO_PLAN = b'{"format_version": "1.2", "planned_values": {}}'
