"""Reads the values that a resource's price depends on, on one side of its change."""

from typing import Any

from plangate.core.plan import UNKNOWN, AttributePath, Change
from plangate.review.evidence import Evidence
from plangate.review.values import at, named


class NotPriced(Exception):
    """Raised with the reason why a resource has no price."""


class Reading:
    def __init__(self, evidence: Evidence, change: Change, *, after: bool) -> None:
        self.evidence, self.change, self.after = evidence, change, after
        self.values = (change.after if after else change.before) or {}
        self.is_secret = False  # a price would give away a sensitive value
        self.is_assumed = False
        self.attributes: set[str] = set()  # the top-level ones that were read
        self.others: dict[str, Reading | None] = {}  # the resources that were read, by the argument that names each

    def at(self, path: AttributePath, *, optional: bool) -> Any:
        """The value, or None if it is unset. What a provider will fill in is taken to stay as it was, or unset."""
        self.attributes.add(str(path[0]))
        value = at(self.values, path)
        if value is UNKNOWN:
            self._insist_on_default(path, optional)
            value = at(self.change.before, path)
        if value in (None, "", []):
            return None
        marked = any(mark == path[: len(mark)] for mark in self.change.sensitive)
        self.is_secret |= marked or str(value) in self.evidence.plan.secrets
        return value

    def is_changed(self, path: AttributePath) -> bool:
        self.attributes.add(str(path[0]))
        before, after = at(self.change.before, path), at(self.change.after, path)
        return before != after and all(one is not None and one is not UNKNOWN for one in (before, after))

    def _insist_on_default(self, path: AttributePath, optional: bool) -> None:
        configured = self.evidence.plan.configured.get(self.change.block)
        reads_others = bool(self.evidence.references(self.change, path[0]))
        if configured is None or not optional or (reads_others and len(path) == 1):
            raise NotPriced(f"{named(path)} is known only after apply")
        # A plan does not say which part of a block reads another resource, or whether a variable or a local is null.
        self.is_assumed |= reads_others or (len(path) == 1 and path[0] in configured.arguments)

    def other(self, resource_type: str, argument: str) -> "Reading | None":
        """The one resource of the type that this argument names, if the plan has it."""
        self.attributes.add(argument)
        if self.values.get(argument) in (None, "", []):
            return None
        if argument not in self.others:
            found = self._named(resource_type, argument)
            self.others[argument] = Reading(self.evidence, found[0], after=self.after) if len(found) == 1 else None
            self.is_assumed |= len(found) != 1
        return self.others[argument]

    def _named(self, resource_type: str, argument: str) -> list[Change]:
        value = self.values.get(argument)
        parts = value[0].values() if isinstance(at(value, (0,)), dict) else [value]  # type: ignore[index]
        index = self.evidence.shared(_no_indexes).setdefault(resource_type, {})
        if not index:
            for change in self.evidence.by_type.get(resource_type, ()):
                for key in (("block", change.block), *_names(change.before, False), *_names(change.after, True)):
                    index.setdefault(key, []).append(change)
        for part in parts:
            if isinstance(part, str) and (found := index.get((self.after, part))):
                return found
        blocks = self.evidence.references(self.change, argument) if self.after else ()
        found = [change for block in blocks for change in index.get(("block", block), ()) if change.after]
        return found if len(found) < 2 else [change for change in found if change.index == self.change.index]


def _no_indexes(_: Evidence) -> dict[str, dict[tuple[object, str], list[Change]]]:
    """Holds, for each type that was looked in, its resources by their block and by their names on each side."""
    return {}


def _names(values: dict[str, Any] | None, after: bool) -> set[tuple[bool, str]]:
    names = ((values or {}).get(name) for name in ("id", "arn", "name", "self_link", "cluster_identifier"))
    return {(after, name) for name in names if isinstance(name, str) and name}
