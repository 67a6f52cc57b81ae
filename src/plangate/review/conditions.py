"""Finds values that are dangerous in themselves, and tells the new ones from those that were there before."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from plangate.changes.plan import UNKNOWN, Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import Risk
from plangate.review.unknowns import unchecked
from plangate.review.values import find, items, words

Values = dict[str, Any]
NAMING = words("principal principal_arn allowed_principals account_id shared_accounts member members entity")


class Condition(Struct, frozen=True):
    attribute: str  # dotted; each member of a list is tested by itself
    holds: Callable[[Any], bool]
    state: str  # completes "ADDRESS becomes ..." and "ADDRESS is ..."
    unless: Callable[[Values], bool] | None = None
    on_create: Severity | None = Severity.HIGH  # None for what is ordinary in a new resource
    on_change: Severity = Severity.HIGH


def one_of(*choices: str) -> Callable[[Any], bool]:
    return lambda value: str(value).lower() in choices


def met(evidence: Evidence, conditions: Mapping[str, tuple[Condition, ...]]) -> Iterator[Risk]:
    for change in evidence.of(conditions):
        for condition in conditions[change.type] if change.after else ():
            yield from _judge(evidence, change, condition)


def _judge(evidence: Evidence, change: Change, condition: Condition) -> Iterator[Risk]:
    after, before = change.after or {}, evidence.before(change)
    severity = condition.on_change if before else condition.on_create
    if severity is None or (condition.unless and condition.unless(after)):
        return
    excused = not before or (condition.unless and condition.unless(before))
    earlier = [] if excused else [item for _, old in find(before, condition.attribute) for item in items(old)]
    for path, value in find(after, condition.attribute):
        found = [item for item in items(value) if item is not UNKNOWN and condition.holds(item)]
        if found and any(map(condition.holds, earlier)):
            if condition.on_create:
                yield Risk(change, f"is {condition.state}", path, severity=severity, existing=True)
        elif found:
            yield Risk(change, f"{'becomes' if before else 'will be'} {condition.state}", path, severity=severity)
        elif UNKNOWN in items(value) and evidence.sets(change, path):
            names_someone = condition.attribute in NAMING and evidence.reads_only_ids(change, path[0])
            if not names_someone:
                yield unchecked(change, path)
