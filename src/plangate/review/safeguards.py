"""Finds settings that an update or a replacement lowers. The rules say which settings, and which way is down.

A setting is named `attribute` (in any type, at any depth), `block.attribute`, or either after `type:`.
The most particular name wins. Only the last two forms count the removal of the enclosing block as a lowering.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from plangate.changes.plan import UNKNOWN, Action, AttributePath, Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import Risk
from plangate.review.unknowns import unchecked
from plangate.review.values import at, find, is_set, items, listed, named, number, spoken

Lowers = Callable[[Any, Any], bool]
Settings = Mapping[str, Lowers]

OFF = frozenset({"false", "disabled", "disable", "off", "none", "no", "suspended", "inactive", "0", "unset"})
BLOCK_KEYS = ("device_name", "rule_name", "region_name", "id", "name")


class Difference(Struct, gc=False):
    change: Change
    path: AttributePath
    before: Any
    after: Any
    block_removed: bool


def is_on(value: Any) -> bool:
    return is_set(value) and not (isinstance(value, str) and value.lower() in OFF)


def turned_off(before: Any, after: Any) -> bool:
    return is_on(before) and not is_on(after)


def turned_on(before: Any, after: Any) -> bool:
    return turned_off(after, before)


def opted_in(before: Any, after: Any) -> bool:
    """For a switch that is on by default: an import or an older provider leaves it null in the state."""
    return before is not None and turned_on(before, after)


def reduced(before: Any, after: Any) -> bool:
    return (number(after) or 0) < (number(before) or 0)


def shortened(before: Any, after: Any) -> bool:
    """For periods where zero, a negative number or nothing means for ever."""
    old, new = number(before) or 0, number(after) or 0
    return new > 0 and (old <= 0 or new < old)


def lost_member(before: Any, after: Any) -> bool:
    kept = items(after)
    return UNKNOWN not in kept and any(item not in kept for item in items(before))


def ranked(*best_first: str) -> Lowers:
    """For a choice among words. Any other word, or none, ranks last."""
    ranks = {word.lower(): rank for rank, word in enumerate(best_first)}
    return lambda before, after: ranks.get(str(after).lower(), len(ranks)) > ranks.get(str(before).lower(), len(ranks))


def never(before: Any, after: Any) -> bool:
    """Exempts one type from a general name."""
    return False


def dropped(before: Any, after: Any) -> bool:
    """For a key, a destination or a block: any other one will do, but not none."""
    return is_set(before) and not is_set(after)


def lowered(evidence: Evidence, settings: Settings, severity: Severity | None = None) -> Iterator[Risk]:
    """One risk for each resource that lowers any of the settings."""
    for found in lowerings(evidence, settings).values():
        yield risk_of(found, severity)


def lowerings(evidence: Evidence, settings: Settings) -> dict[str, list[Difference]]:
    leaves = {name.rpartition(":")[2].rpartition(".")[2] for name in settings}
    found: dict[str, list[Difference]] = defaultdict(list)
    for leaf, differences in evidence.shared(_differences).items():
        if leaf in leaves:
            for difference in differences:
                if _is_lowered(evidence, settings, difference):
                    found[difference.change.address].append(difference)
    return found


def risk_of(found: list[Difference], severity: Severity | None = None) -> Risk:
    known = [difference for difference in found if difference.after is not UNKNOWN]
    if not known:
        return unchecked(found[0].change, found[0].path)
    first, *others = known
    says = f"changes {named(first.path)} from {spoken(first.before)} to {spoken(first.after)}"
    if isinstance(at(first.before, (0,)), dict) and is_set(first.after):
        says = f"removes a {named(first.path)} block"
    elif first.block_removed or (isinstance(first.before, list) and not is_set(first.after)):
        says = f"removes {named(first.path)}"
    if others:
        says += f", and also lowers {listed([named(other.path) for other in others])}"
    paths = tuple(other.path for other in others)
    return Risk(
        first.change, says, first.path, severity=severity, other_attributes=paths, values=(first.before, first.after)
    )


def _is_lowered(evidence: Evidence, settings: Settings, difference: Difference) -> bool:
    kind, names = difference.change.type, named(difference.path).split(".")
    leaf, pair = names[-1], ".".join(names[-2:])
    candidates = [f"{kind}:{pair}", *([pair] if len(names) > 1 else [])]
    if not difference.block_removed:
        candidates += [leaf]
    lowers = next((settings[name] for name in candidates if name in settings), None)
    if lowers is None:
        return False
    if difference.after is UNKNOWN:
        return (
            lowers is not dropped
            and _may_lower(lowers, difference.before)
            and evidence.sets(difference.change, difference.path)
        )
    return lowers(difference.before, difference.after)


def _may_lower(lowers: Lowers, before: Any) -> bool:
    return any(lowers(before, after) for after in (None, True, 1))


def _differences(evidence: Evidence) -> dict[str, list[Difference]]:
    """Every changed value, by the name of its attribute."""
    found: dict[str, list[Difference]] = defaultdict(list)

    def compare(change: Change, old: dict[str, Any], new: Any, path: AttributePath) -> None:
        for name in old | new if isinstance(new, dict) else old:
            before, after = old.get(name), at(new, (name,))
            if before != after:
                found[name].append(Difference(change, (*path, name), before, after, new is None))
                if isinstance(before, list) and before and isinstance(before[0], dict):
                    for index, block, successor in _pair_blocks(before, after):
                        compare(change, block, successor, (*path, name, index))

    for change in evidence.active:
        before = evidence.before(change)
        if before and change.after and change.action is not Action.NO_OP:
            compare(change, before, change.after, ())
    return found


def _pair_blocks(before: list[Any], after: Any) -> Iterator[tuple[int, dict[str, Any], Any]]:
    """Each earlier block with what it becomes, and its index then. Sets of blocks are reordered by any edit."""
    olds = [block for block in before if isinstance(block, dict)]
    if not is_set(after):
        for index, old in enumerate(olds):
            yield index, old, UNKNOWN if after is UNKNOWN else None
        return
    news = items(after)
    key = next((key for key in BLOCK_KEYS if all(is_set(at(block, (key,))) for block in (*olds, *news))), None)
    if key and (len(olds), len(news)) != (1, 1):
        places = {str(new[key]): index for index, new in enumerate(news)}
        yield from ((index, old, news[index]) for old in olds if (index := places.get(str(old[key]), -1)) >= 0)
        return
    same = set(map(repr, olds)) & set(map(repr, news))
    olds = [old for old in olds if repr(old) not in same]
    indexes = [index for index, new in enumerate(news) if repr(new) not in same]
    if len(olds) == len(indexes):
        yield from ((index, old, news[index]) for old, index in zip(olds, indexes, strict=True))


def removed(evidence: Evidence, guards: Mapping[str, str], what: str) -> Iterator[Risk]:
    """Deleted resources that were themselves the safeguard. `guards` has the attributes that name what is guarded."""
    causes = evidence.causes

    def guarded(change: Change, values: dict[str, Any] | None) -> tuple[str, ...]:
        subjects = (at(values, (name,)) for name in guards[change.type].split())
        return (change.type, *(str(subject) for subject in subjects if is_set(subject)))

    # Another resource may take over the job. With no subject, that cannot be told.
    kept = {guarded(change, change.after) for change in evidence.of(guards) if change.after and change.does_something}
    for change in evidence.of(guards):
        old, new = guarded(change, change.before), guarded(change, change.after)
        deleted = change.action is Action.DELETE and change.address not in causes.successors
        repointed = change.action is Action.REPLACE and len(old) == len(new) > 1
        if not (deleted or repointed) or (len(old) > 1 and old in kept) or not _was_on(change):
            continue
        if any(causes.owners(change, None if causes.teardown else guards[change.type].split())):
            continue
        if deleted:
            yield Risk(change, f"is deleted, so {what}", remedy="Put the resource back in the source.")
        else:
            says = f"is pointed at something else, so for what it guarded {what}"
            yield Risk(change, says, remedy="Keep this resource as it was, and add another.")


def _was_on(guard: Change) -> bool:
    switches = (
        "enable",
        "enabled",
        "is_enabled",
        "enable_logging",
        "versioning_configuration.status",
        "backup_policy.status",
    )
    return all(value is None or is_on(value) for name in switches for _, value in find(guard.before, name))
