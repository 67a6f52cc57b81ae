"""What each change does, attribute by attribute, masked."""

from collections.abc import Iterator
from typing import Any

from plangate.changes.plan import UNKNOWN, Action, AttributePath, Change, Plan
from plangate.changes.review import ChangeSummary, Edit
from plangate.review.values import dotted, is_set

WORST_FIRST = (
    Action.UNRECOGNISED,
    Action.DELETE,
    Action.REPLACE,
    Action.FORGET,
    Action.CREATE_AND_FORGET,
    Action.UPDATE,
    Action.CREATE,
    Action.NO_OP,
)


def summarise(changes: list[Change], plan: Plan) -> list[ChangeSummary]:
    ranks = {action: rank for rank, action in enumerate(WORST_FIRST)}
    return [_summary(change, plan) for change in sorted(changes, key=lambda change: ranks[change.action])]


def provisioners(change: Change, plan: Plan) -> list[str]:
    """Provisioners run only when an object is made or destroyed."""
    configured = plan.configured.get(change.block)
    runs = change.destroys or change.action in (Action.CREATE, Action.CREATE_AND_FORGET)
    return list(configured.provisioners) if configured and runs else []


def _summary(change: Change, plan: Plan) -> ChangeSummary:
    scrub = plan.secrets.scrub
    return ChangeSummary(
        address=scrub(change.address),
        type=change.type,
        action=change.action,
        edits=_edits(change, plan) if change.before and change.after else [],
        moved_from=change.moved_from and scrub(change.moved_from),
        imported=change.imported,
        deposed=change.deposed,
        provisioners=provisioners(change, plan),
    )


def _edits(change: Change, plan: Plan) -> list[Edit]:
    mask, configured = plan.secrets.mask, plan.configured.get(change.block)
    edits = []
    for path, before, after in _changed(change.before, change.after, (), change.sensitive):
        forces = any(path[: len(forcing)] == forcing[: len(path)] for forcing in change.replace_paths)
        # A replacement makes every computed attribute unknown, which says nothing of this change.
        computed = after is UNKNOWN and configured is not None and path[0] not in configured.arguments
        if forces or not (computed and change.action is Action.REPLACE):
            old, new = (mask(value, change.sensitive, path) for value in (before, after))
            edits.append(Edit(plan.secrets.scrub(dotted(path)), old, new, forces))
    if any(edit.attribute.startswith(("tags.", "tags[")) or edit.attribute == "tags" for edit in edits):
        edits = [edit for edit in edits if not edit.attribute.startswith("tags_all")]
    return sorted(edits, key=lambda edit: not edit.forces_replacement)


def _changed(
    before: Any, after: Any, path: AttributePath, marked: tuple[AttributePath, ...]
) -> Iterator[tuple[AttributePath, Any, Any]]:
    # The keys of a marked map are secret too, so the walk stops at a mark.
    inside = not path or not (path in marked or () in marked)
    if inside and isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            if before.get(key) != after.get(key):
                yield from _changed(before.get(key), after.get(key), (*path, key), marked)
    elif inside and is_one_block(before) and is_one_block(after):
        yield from _changed(before[0], after[0], (*path, 0), marked)
    elif after is UNKNOWN or is_set(before) or is_set(after) or not (before is None or after is None):
        yield path, before, after


def is_one_block(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)
