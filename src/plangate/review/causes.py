"""Which destroys share a cause: a part that goes with its owner, and one object under two addresses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from plangate.changes.plan import Action, Change, Plan
from plangate.review.values import has_unknown, is_set

# The first of these that a resource has is its name in the cloud.
NAMES = (
    "identifier",
    "replication_group_id",
    "name",
    "cluster_identifier",
    "function_name",
    "domain_name",
    "table_name",
    "dataset_id",
    "creation_token",
)
IDENTIFIERS = ("id", "arn", "url", "self_link", "bucket", *NAMES)
POINTERS = ("_id", "_arn", "_name", "_identifier", "_url")
# These tell apart objects of one name, or belong to what an object is a part of.
SCOPES = ("region", "project", "resource_group_name", "type", "zone_id", "key", "table_id", "role", "user", "group")
MOST_SHAPES = 16  # of unnamed creates of one type; it keeps the search for renames linear


def name_of(kind: str, values: dict[str, Any] | None) -> str:
    names = ("bucket",) if kind.endswith("_bucket") else ()
    return next((name for key in (*names, *NAMES) if isinstance(name := (values or {}).get(key), str) and name), "")


class Causes:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.destroyed = [change for change in plan.changes if change.destroys and not change.deposed]
        self.teardown = bool(self.destroyed) and all(change.action is Action.DELETE for change in plan.changes)
        self._identified = {
            (change.type.rpartition("_")[2], value): change
            for change in self.destroyed
            for key in IDENTIFIERS
            if isinstance(value := (change.before or {}).get(key), str) and value
        }
        self.successors: dict[str, Change] = {}  # by the deleted address
        self.predecessors: dict[str, Change] = {}  # by the created address
        if self.destroyed:
            self._pair_renames()

    def owners(self, change: Change, attributes: Iterable[str] | None = None) -> Iterator[Change]:
        """The destroyed resources that these attributes point at, as `bucket` or `vpc_id` do.

        Values are compared, because a block that was deleted from the source has no references left in the plan.
        """
        before = change.before or {}
        for attribute in before if attributes is None else attributes:
            value = before.get(attribute)
            if isinstance(value, str):
                stem = attribute.rpartition("_")[0] if attribute.endswith(POINTERS) else attribute
                if attribute == "arn":  # aws_sns_topic_policy names its topic so
                    stem = change.type.rpartition("_")[0]
                owner = self._identified.get((stem.rpartition("_")[2], value))
                if owner is not None and owner.type != change.type:
                    yield owner

    def forced_by(self, change: Change) -> Change | None:
        """The destroyed resource that takes this one with it."""
        forcing = [str(path[0]) for path in change.replace_paths if path]
        return next(self.owners(change, forcing if change.action is Action.REPLACE else None), None)

    def _pair_renames(self) -> None:
        deleted: dict[str, list[Change]] = defaultdict(list)
        created: dict[str, list[Change]] = defaultdict(list)
        for change in self.destroyed:
            if change.action is Action.DELETE and change.before:
                deleted[change.type].append(change)
        for change in self._plan.changes:
            if change.action is Action.CREATE and change.after and change.type in deleted:
                created[change.type].append(change)
        for kind, news in created.items():
            self._pair_by_name(deleted[kind], news)
            self._pair_by_values(deleted[kind], [new for new in news if not name_of(kind, new.after)])

    def _pair_by_name(self, olds: list[Change], news: list[Change]) -> None:
        by_name: dict[str, list[Change]] = defaultdict(list)
        for new in news:
            by_name[name_of(new.type, new.after)].append(new)
        by_name.pop("", None)
        by_old: dict[str, list[Change]] = defaultdict(list)
        for old in olds:
            by_old[name_of(old.type, old.before)].append(old)
        for name, namesakes in by_name.items():
            self._pair_by_values(by_old.get(name, []), namesakes, SCOPES)

    def _pair_by_values(self, olds: list[Change], news: list[Change], only: tuple[str, ...] = ()) -> None:
        """Pair those that agree on everything known of the new one, when no other agrees as well."""
        shapes: dict[tuple[str, ...], dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
        for new in news:
            after = new.after or {}
            keys = tuple(key for key in only or after if _is_comparable(after.get(key)))
            shapes[keys][_fingerprint(after, keys)].append(new)
        for keys in sorted(shapes, key=len, reverse=True)[:MOST_SHAPES]:
            alike: dict[str, list[Change]] = defaultdict(list)
            for old in olds:
                if old.address not in self.successors:
                    alike[_fingerprint(old.before or {}, keys)].append(old)
            for fingerprint, candidates in shapes[keys].items():
                if (keys or only) and len(candidates) == len(alike[fingerprint]) == 1:
                    old, new = alike[fingerprint][0], candidates[0]
                    self.successors[old.address], self.predecessors[new.address] = new, old


def _is_comparable(value: Any) -> bool:
    """Blocks gain defaults once applied, and documents are stored in another layout."""
    if not is_set(value) or has_unknown(value):
        return False
    if isinstance(value, list):
        return not isinstance(value[0], dict)
    return not (isinstance(value, str) and value.lstrip().startswith("{"))


def _fingerprint(values: dict[str, Any], keys: tuple[str, ...]) -> str:
    return repr([values.get(key) for key in keys])
