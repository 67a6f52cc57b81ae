"""The one interface behind which every kind of stack is vetted, validated, planned and read.

Applying is not part of it: only `gate` can reach that.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from plangate.core.diagnostic import Diagnostic
from plangate.core.plan import Plan, State
from plangate.core.stack import Stack, StateMark, Target, Watched
from plangate.core.use import Use
from plangate.hcl.index import Index
from plangate.hcl.module_manual import Part
from plangate.repo.tree import Tree
from plangate.secrets.masking import Secrets
from plangate.vetting.held import Held

Files = Mapping[str, bytes | None]  # by path from the repository's root; None deletes
Result = TypeVar("Result", covariant=True)


class PlanOptions(Struct, frozen=True, kw_only=True):
    base: Callable[[Index], Index | None] = lambda _: None  # from the source as it is, the source to compare it with
    destroy: bool = False
    to_apply: bool = True  # if not, it is only reviewed, and takes no state lock
    final: bool = False  # it goes to a person as it is, so production is planned the stock way
    lock: bool = True
    use_seconds: float = 0  # how long the account may be asked who uses what the plan destroys


class Approvable(Struct, kw_only=True):
    """What the gate needs to bind an approval to a plan, and to apply it."""

    applier: str  # the name of the gate's applier
    file: bytes  # the saved plan
    target: Target
    watched: Watched
    files: dict[str, bytes | None]  # what an approval writes to the user's repository
    state: StateMark = StateMark()
    probe: dict[str, bytes] = {}  # source that asks the providers where they point
    variables: list[str] = []  # the arguments that give the apply its variables
    arguments: list[str] = []  # those of the person's own command
    teardown: bool = False
    is_final: bool = True  # if not, it has to be made again before a person is asked
    stock_reasons: list[str] = []  # why it was made without the relay
    notes: list[str] = []
    never: str = ""  # why it must not be applied


class Planned(Struct, kw_only=True):
    """A plan with its real values, and what it was made from."""

    plan: Plan
    json: bytes
    source: Index | None = None
    base: Index | None = None
    places: dict[str, tuple[str, int]] = {}  # the file and line of each address that `source` cannot place
    approvable: Approvable | None = None  # None where it can only be reviewed
    altered_providers: set[str] | None = None  # of a prediction: the blocks whose settings differ from the base's
    uses: list[Use] = []  # what the account said of the objects that it destroys


class Engine(Protocol[Result]):
    """One open stack. Errors, diagnostics and the state come back masked.

    `Result` is what a plan gives: `Planned` from an engine that runs here, and only a masked review from a remote one.
    """

    @property
    def stack(self) -> Stack: ...

    @property
    def arguments(self) -> list[str]:
        """The arguments that the person gave, in the form in which they are stored."""

    @property
    def index(self) -> Index:
        """The Terraform source, with the proposal. It is empty for a stack that has none."""

    def index_of(self, tree: Tree) -> Index:
        """The same stack's Terraform source in another tree."""

    def learn_secrets(self) -> Secrets:
        """The stack's one registry of secrets, with those that the source now shows."""

    def learn_secrets_in(self, path: str) -> None:
        """Learn whatever must be masked in this file before a model reads it."""

    def warm_up(self) -> None:
        """Get ready to plan a proposal, while a model thinks."""

    def vet(
        self, before: Tree | None, files: Files, *, with_state: bool = True, cleared: Collection[Held] = ()
    ) -> list[Held]:
        """What must not run of the stack with these files, given that `before` may. It keeps its proposal.

        With what a person has `cleared`, the vetting of a root module goes on to what lies behind that.
        """

    def vet_own(self, before: Tree | None) -> list[Held]:
        """What must not run even though the person wrote it."""

    def formatted(self, name: str, text: str, like: bytes) -> bytes:
        """The text in its canonical layout, with the line ends and byte-order mark of the file that it replaces."""

    def propose(self, files: Files) -> None:
        """Replace the files that are laid over the user's. The caller has vetted them."""

    def validate(self) -> list[Diagnostic]: ...

    def plan(self, options: PlanOptions) -> Result: ...

    def state(self) -> State: ...

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        """A provider's schema for a `resource` or `data` type."""

    def module_manual(self, address: str, part: Part) -> str:
        """What a caller needs to read of a downloaded module."""

    def type_names(self, kind: str) -> list[str]: ...


LocalEngine = Engine[Planned]
