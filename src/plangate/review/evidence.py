"""Everything that rules may read, indexed once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from plangate.core.cost import Cost
from plangate.core.plan import Action, AttributePath, Change, Plan
from plangate.core.resource_types import TypeFacts
from plangate.core.settings import ReviewSettings
from plangate.review.hazards.causes import Causes, name_of
from plangate.review.hazards.kinds import Kinds
from plangate.review.vocabulary import attributes

if TYPE_CHECKING:
    from plangate.hcl.index import Index

T = TypeVar("T")
CLOUDS = ("aws_", "google_", "azurerm_")
ENVIRONMENT_TAGS = ("env", "environment", "stage")


class Evidence:
    def __init__(
        self,
        plan: Plan,
        settings: ReviewSettings,
        source: "Index | None" = None,
        base: "Index | None" = None,
        model_wrote: frozenset[str] = frozenset(),
        today: date | None = None,
    ) -> None:
        self.plan = plan
        self.settings = settings
        self.source = source
        self.base = base
        self.model_wrote = model_wrote
        self.today = today or date.today()
        self.kinds = Kinds(settings.types)
        self.active = [change for change in plan.changes if change.does_something]
        self.by_type: dict[str, list[Change]] = defaultdict(list)
        for change in plan.changes:
            if not change.deposed:
                self.by_type[change.type].append(change)
        self.cost = Cost()  # estimated before the rules run
        self._shared: dict[object, object] = {}

    @cached_property
    def causes(self) -> Causes:
        return Causes(self.plan)

    def shared(self, analysis: Callable[["Evidence"], T]) -> T:
        """The result of an analysis that several rules need, made once."""
        if analysis not in self._shared:
            self._shared[analysis] = analysis(self)
        return cast(T, self._shared[analysis])

    def of(self, types: Collection[str]) -> Iterator[Change]:
        for kind, changes in self.by_type.items():
            if kind in types:
                yield from changes

    def having(self, fact: Callable[[TypeFacts], T | None]) -> Iterator[tuple[Change, T]]:
        """Each change whose type has this fact, with the fact."""
        for resource_type, changes in self.by_type.items():
            if (facts := self.kinds.facts(resource_type)) and (found := fact(facts)):
                yield from ((change, found) for change in changes)

    def is_production(self, change: Change) -> bool:
        """Whether its tag for the environment says so or, with none, its names and places do."""
        from plangate.core.stack import PRODUCTION

        values = change.after or change.before or {}
        tags = (tag for name in ("tags_all", "tags", "labels") if isinstance(tag := values.get(name), dict))
        stages = [value for tag in tags for key, value in tag.items() if key.lower() in ENVIRONMENT_TAGS]
        places = [values.get(name) for name in attributes().places] + [self.source and f"{self.source.folder}/"]
        names = stages or (change.address, name_of(change.type, values), *places)
        return any(PRODUCTION.search(str(name)) for name in names)

    def before(self, change: Change) -> dict[str, Any] | None:
        """The earlier values, also of an object that is made anew under another address."""
        predecessor = self.causes.predecessors.get(change.address) if change.before is None else None
        return predecessor.before if predecessor else change.before

    def is_repointed(self, change: Change) -> bool:
        """Whether a grant or a setting comes to be for something else, so that an old danger in it is a new one."""
        before, after = change.before, change.after
        if not before or not after or change.action is Action.NO_OP or not self.kinds.is_minor(change):
            return False
        # Google's IAM resources may call what they are on `name`.
        labels = () if change.type.startswith("google_") and "_iam_" in change.type else attributes().labels
        forcing = (str(path[0]) for path in change.replace_paths if path and path[0] not in labels)
        sides = ((before.get(name), after.get(name)) for name in (*forcing, *attributes().targets))
        # A state may hold the whole path of what the source gives by name.
        moved = any(
            isinstance(old, str) and isinstance(new, str) and new and not f"/{old}".endswith(f"/{new}")
            for old, new in sides
        )
        return moved and change.address not in self.causes.explained

    def sets(self, change: Change, path: AttributePath) -> bool:
        """Whether the source gives this argument. If it does not, an unknown value is the provider's own default."""
        block = self.source.find(change.address) if self.source else None
        if block is not None:
            return _block_sets(block, path)
        configured = self.plan.configured.get(change.block)
        if configured is None or path[0] not in configured.arguments:
            return False
        # The plan does not say what is set inside a block, but a block that reads nothing holds nothing unknown.
        return len(path) == 1 or bool(self.references(change, path[0]))

    def written(self, change: Change) -> dict[str, Any] | None:
        """The arguments as far as the source decides them, which can be further than the plan shows."""
        if self.source is None:
            return None
        from plangate.hcl.values.located import evaluate_block

        return evaluate_block(self.source, change.address)

    def references(self, change: Change, argument: str | int) -> tuple[str, ...]:
        configured = self.plan.configured.get(change.block)
        return configured.references.get(str(argument), ()) if configured else ()

    def reads_only_ids(self, change: Change, argument: str | int) -> bool:
        """Whether the argument's unknown parts can only be names that a cloud gives out, and so never a wildcard."""
        kinds = [self._types.get(block, "") for block in self.references(change, argument)]
        return bool(kinds) and all(
            kind.startswith(CLOUDS) and not kind.startswith(attributes().any_text_types) for kind in kinds
        )

    @cached_property
    def _types(self) -> dict[str, str]:
        return {change.block: change.type for change in (*self.plan.changes, *self.plan.data)}


def _block_sets(block: Any, path: AttributePath) -> bool:
    names = [step for step in path if isinstance(step, str)]
    if not names or names[0] in block.attributes:
        return True
    return any(
        inner.labels[:1] == (names[0],) if inner.kind == "dynamic" else _block_sets(inner, tuple(names[1:]))
        for inner in block.blocks
        if inner.kind in ("dynamic", names[0])
    )
