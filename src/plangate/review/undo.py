"""Whether a change can be taken back, and whether anything restarts."""

from plangate.core.plan import Action, Change
from plangate.core.resource_types import several
from plangate.core.review import RawFinding, Undo
from plangate.review.diffs.differences import differences
from plangate.review.diffs.summaries import provisioners
from plangate.review.evidence import Evidence
from plangate.review.hazards.comparisons import differs
from plangate.review.hazards.find import matches_of
from plangate.review.hazards.kinds import is_left_in_place
from plangate.review.hazards.losses import is_lost
from plangate.review.values import number
from plangate.review.vocabulary import attributes
from plangate.secrets.masking import Masked

_AT_ONCE = "apply_immediately"
_DELETING_RULES = ("deletes-data", "destroyed-in-update", "retention-shortened")


def undo_of(evidence: Evidence, findings: list[RawFinding]) -> Undo | None:
    """From the plan and its new findings, waived or not. None for a plan that does nothing, or is not whole."""
    plan, kinds, scrub = evidence.plan, evidence.kinds, evidence.plan.secrets.scrub
    if plan.is_empty or plan.errored or plan.deferred or any(gap.blocks for gap in plan.gaps):
        return None
    unclassified = [change.address for change in evidence.active if _is_not_known(change, evidence)]
    destroyed = [change for change in evidence.active if change.destroys and not is_left_in_place(change)]
    lost = {change.address: kinds.holds(change) for change in destroyed if is_lost(change, evidence)}
    for finding in findings:
        if (finding.loses_data or finding.rule in _DELETING_RULES) and finding.address not in unclassified:
            lost.setdefault(finding.address, "data" if finding.loses_data else "some data")
    # A rule's finding may have been folded into a graver one, so these come from the hazards themselves.
    one_way = [match.change.address for match in matches_of(evidence, "one-way-door") if not match.existing]
    one_way += [change.address for change in evidence.active if _grows_for_good(change, evidence)]
    restarts = [match.change.address for match in matches_of(evidence, "restart") if not match.existing]
    away = [change for change in destroyed if _is_away_meanwhile(change, evidence)]
    restarts += [change.address for change in sorted(away, key=lambda change: bool(evidence.causes.owners(change)))]
    spoken_of = {*lost, *one_way, *unclassified}

    def masked(addresses: list[str]) -> list[Masked]:
        return list(map(scrub, dict.fromkeys(addresses)))

    return Undo(
        lost={scrub(address): held for address, held in lost.items() if address},
        one_way=masked(one_way),
        not_known=masked([*unclassified, *plan.invocations]),
        made_anew=masked([change.address for change in destroyed if change.address not in spoken_of]),
        restarts=masked(restarts),
        restarts_later=masked([change.address for change in evidence.active if _restarts_later(change, evidence)]),
    )


def _is_not_known(change: Change, evidence: Evidence) -> bool:
    if change.action is Action.UNRECOGNISED or provisioners(change, evidence.plan):
        return True
    if change.type in attributes().acts_once and change.after and change.action is not Action.NO_OP:
        return True
    return change.action not in (Action.NO_OP, Action.FORGET) and evidence.kinds.is_unclassified(change)


def _grows_for_good(change: Change, evidence: Evidence) -> bool:
    if change.action is not Action.UPDATE or not evidence.kinds.holds(change):
        return False
    sizes = (
        found for found in differences(change.before or {}, change.after) if found.path[-1] in attributes().only_grow
    )
    return any(0 < (number(size.before) or 0) < (number(size.after) or 0) for size in sizes)


def _restarts_later(change: Change, evidence: Evidence) -> bool:
    """Whether an update would restart it if it were applied at once, which it is not."""
    before, after, facts = change.before or {}, change.after or {}, evidence.kinds.facts(change.type)
    if change.action is not Action.UPDATE or not facts or after.get(_AT_ONCE) is True:
        return False
    restarting = (hazard for hazard in facts.hazards if hazard.rule == "restart" and _AT_ONCE in hazard.only_if)
    return any(differs(before.get(name), after.get(name)) for hazard in restarting for name in several(hazard.of))


def _is_away_meanwhile(change: Change, evidence: Evidence) -> bool:
    kind = evidence.kinds.of(change)
    return change.action is Action.REPLACE and bool(
        kind and (kind.machine or (kind.serves and not change.creates_first))
    )
