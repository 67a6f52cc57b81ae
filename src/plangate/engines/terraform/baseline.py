"""The change between two plans, for when neither was made against the state that the other would leave."""

from typing import Any

from msgspec.structs import replace

from plangate.changes.masking import Secrets
from plangate.changes.plan import UNKNOWN, Action, Change, Gap, Plan

_GONE = (Action.DELETE, Action.FORGET)
_UNSEEN = "Two plans cannot show which changed values force a replacement. `--base REF --offline` predicts that."


def compare(baseline: Plan, plan: Plan) -> Plan:
    """The plan as it would be if the baseline had been applied first.

    What the plan itself says of real objects stands: a baseline must not be able to excuse a destroy, or a change to
    something that exists.
    """
    earlier = {each.address: each for each in baseline.changes if each.action not in _GONE and not each.deposed}
    changes = [_rebased(change, earlier.get(change.address)) for change in plan.changes]
    inferred = any(
        old.action is not new.action is Action.UPDATE for old, new in zip(plan.changes, changes, strict=True)
    )
    present = {address for change in plan.changes for address in (change.address, change.moved_from)}
    if not (plan.targeted or plan.errored):
        present.update(plan.deferred)
        changes += [_dropped(change) for address, change in earlier.items() if address not in present]

    gaps = [*plan.gaps, *[Gap("", _UNSEEN)] * inferred]
    unsound = any(gap.blocks for gap in baseline.gaps) or any(c.action is Action.UNRECOGNISED for c in baseline.changes)
    if unsound or baseline.errored or baseline.deferred:
        gaps.append(Gap("", "The baseline plan is incomplete, so what was there before is not known.", blocks=True))
    if baseline.targeted:
        gaps.append(Gap("", "The baseline plan is targeted, so what it leaves out cannot be seen to go."))
    secrets = Secrets()
    secrets.merge(baseline.secrets)
    secrets.merge(plan.secrets)
    configured = baseline.configured | plan.configured
    return replace(plan, changes=changes, configured=configured, gaps=gaps, secrets=secrets, predicted=True)


def _rebased(change: Change, earlier: Change | None) -> Change:
    if earlier is None or earlier.after is None or change.action is not Action.CREATE:
        return change
    sensitive = tuple(dict.fromkeys(earlier.sensitive + change.sensitive))
    action = Action.NO_OP if earlier.after == change.after else Action.UPDATE
    return replace(
        change,
        action=action,
        before=_known(earlier.after),
        after=_settled(earlier.after, change.after),
        sensitive=sensitive,
    )


def _dropped(earlier: Change) -> Change:
    return replace(
        earlier,
        action=Action.DELETE,
        before=_known(earlier.after or {}),
        after=None,
        replace_paths=(),
        creates_first=False,
        reason="delete_because_no_resource_config",
        moved_from="",
        imported=False,
    )


def _known(value: Any) -> Any:
    """A `before` never holds unknowns."""
    if isinstance(value, dict):
        return {key: _known(item) for key, item in value.items() if item is not UNKNOWN}
    if isinstance(value, list):
        return [_known(item) for item in value]
    return None if value is UNKNOWN else value


def _settled(earlier: Any, later: Any) -> Any:
    """Leave out what neither plan knows: it would read as a change, on every id and ARN."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        kept = (key for key, item in later.items() if not (item is UNKNOWN and earlier.get(key) is UNKNOWN))
        return {key: _settled(earlier.get(key), later[key]) for key in kept}
    if isinstance(earlier, list) and isinstance(later, list):
        return [_settled(earlier[at] if at < len(earlier) else None, item) for at, item in enumerate(later)]
    return None if earlier is later is UNKNOWN else later
