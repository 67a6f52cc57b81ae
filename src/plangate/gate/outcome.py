"""After an apply, compares what exists now with what was approved, also when the apply failed halfway."""

from collections.abc import Collection, Iterable

from plangate.changes.plan import Action, Resource
from plangate.changes.review import Review
from plangate.runs.artifacts import Outcome

LEAVES = (Action.DELETE, Action.FORGET)
IN_PLACE = (Action.UPDATE, Action.REPLACE, Action.CREATE)


def outcome_of(review: Review, applied: bool, existing: Iterable[Resource], done: Collection[str]) -> Outcome:
    """`done` are the addresses that the engine reported as complete."""
    outcome, found = Outcome(applied=applied), {resource.address: resource for resource in existing}
    for change in review.changes:
        resource, leaves = found.get(change.address), change.action in LEAVES and not change.deposed
        if resource:
            outcome.resources.append(resource)
        elif leaves:
            outcome.gone.append(change.address)
        if leaves == bool(resource) or (not applied and change.action in IN_PLACE and change.address not in done):
            outcome.unfinished.append(change.address)
    return outcome
