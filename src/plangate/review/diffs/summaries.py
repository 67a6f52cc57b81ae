"""What each change does, masked, with the worst first."""

from msgspec.structs import replace

from plangate.core.plan import Action, Change, Plan
from plangate.core.review import ChangeSummary, Edit
from plangate.review.diffs.edits import edits_at, edits_of
from plangate.review.diffs.shown_values import ShownValues, Values
from plangate.review.hazards.causes import name_of
from plangate.review.hazards.comparisons import differs
from plangate.review.values import at
from plangate.secrets.masking import MASK, NOTHING
from plangate.secrets.names import is_script
from plangate.secrets.places import DOCUMENTS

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
# Where a type has none of the usual names, the first of these stands for one.
_OTHER_NAMES = (("metadata", 0, "name"), ("tags", "Name"), ("display_name",), ("family",), ("bucket",), ("id",))


def summarise(changes: list[Change], plan: Plan) -> list[ChangeSummary]:
    ranks, values = {action: rank for rank, action in enumerate(WORST_FIRST)}, ShownValues(plan.secrets)
    return [_summary(change, plan, values) for change in sorted(changes, key=lambda change: ranks[change.action])]


def summarise_drift(plan: Plan) -> list[ChangeSummary]:
    """What was changed outside. Terraform leaves the source's marks off it, so it takes those of the planned change."""
    marks = {change.address: change.sensitive for change in plan.changes} if plan.drift else {}
    marked = (replace(found, sensitive=(*found.sensitive, *marks.get(found.address, ()))) for found in plan.drift)
    return summarise([found for found in marked if differs(found.before, found.after)], plan)


def provisioners(change: Change, plan: Plan) -> list[str]:
    """The provisioners that a change runs. They run only when an object is made or destroyed."""
    configured = plan.configured.get(change.block)
    runs = change.destroys or change.action in (Action.CREATE, Action.CREATE_AND_FORGET)
    return list(configured.provisioners) if configured and runs else []


def _summary(change: Change, plan: Plan, values: ShownValues) -> ChangeSummary:
    scrub, configured = plan.secrets.scrub, plan.configured.get(change.block)
    before, after = values.sides(change)
    summary = ChangeSummary(
        address=scrub(change.address),
        type=change.type,
        action=change.action,
        edits=edits_of(change, plan) if change.before and change.after else [],
        moved_from=scrub(change.moved_from) if change.moved_from else NOTHING,
        imported=change.imported,
        deposed=change.deposed,
        provisioners=provisioners(change, plan),
        name=_real_name(change.type, before or after, exists=bool(before)),
        before=before,
        after=after,
        creates_first=change.creates_first,
        reason=scrub(change.reason) if change.reason else "",
    )
    if after and change.before is None:
        summary.edits = _masked_documents(change, after, plan)
        if configured:
            set_by_source = sorted(configured.arguments.intersection(after))
            summary.arguments = {name: configured.references.get(name, ()) for name in set_by_source}
    return summary


def _real_name(resource_type: str, shown: Values, *, exists: bool) -> str:
    """A new resource's `bucket` may be what it is for, which is no name of its own."""
    others = (at(shown, path) for path in (_OTHER_NAMES if exists else _OTHER_NAMES[:-2]))
    name = name_of(resource_type, shown)
    if not name or name.startswith("("):  # hidden, or known only after apply
        name = next((other for other in others if isinstance(other, str) and other and other[0] != "("), "")
    return name


def _masked_documents(change: Change, shown: dict[str, object], plan: Plan) -> list[Edit]:
    """The keys inside a new resource's start-up script or chart values, which are masked as a whole."""
    found = []
    for name in [name for name, value in shown.items() if value is MASK]:
        if is_script(name) or name in DOCUMENTS.get(change.type, ()):
            value = at(change.after, (name,))
            found += [edit for edit in edits_at(change, (name,), None, value, plan.secrets) if edit.attribute != name]
    return found
