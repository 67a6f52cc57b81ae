"""What a verdict does and does not speak for, from what is known about the types in the plan."""

from plangate.core.plan import KUBERNETES, Change
from plangate.review.evidence import Evidence
from plangate.review.iam.vocabulary import providers_with_roles
from plangate.review.values import listed


def coverage(evidence: Evidence) -> tuple[list[str], list[str]]:
    """The risks that were checked for some change, and those that were not, with the changes named."""
    settings, plan = evidence.settings, evidence.plan
    unknown = {change.address: change.type for change in evidence.active if not _is_understood(change, evidence)}
    unclassified = sorted(set(unknown.values()))
    classified = [change for change in evidence.active if change.address not in unknown]
    only_by_kind = [change for change in classified if not _has_rules_for_access(change, evidence)]

    covered, not_covered = [], ["application behaviour"]
    if not evidence.active or len(only_by_kind) < len(classified):
        covered = ["data loss", "safeguards", "exposure", "privilege", "availability"]
    elif classified:
        covered = ["data loss", "safeguards", "availability"]
    if settings.protected or settings.required_tags or settings.incidents or settings.policies:
        covered.append("the team's own rules")
    in_cluster = [change for change in plan.changes if change.provider == KUBERNETES]
    if any("." in change.type and change.type != "Release.helm.sh" and change.does_something for change in in_cluster):
        not_covered.append("what custom resources do")
    if not in_cluster and (evidence.source is None or evidence.base is None):
        not_covered.append("prevent_destroy")
    if only_by_kind:
        providers = sorted({change.type.partition("_")[0] for change in only_by_kind})
        not_covered.append(f"most exposure and privilege in {listed(providers)} resources")
    if unclassified:
        not_covered.append(f"most risks of {listed(unclassified)} (unclassified)")
    if plan.targeted:
        not_covered.append("resources outside the target")
    if plan.predicted:
        not_covered.append("the real state")
    return covered, not_covered


def _is_understood(change: Change, evidence: Evidence) -> bool:
    """Whether the data speaks for this change. An azapi_update_resource can change any object in any way."""
    return change.type != "azapi_update_resource" and not evidence.kinds.is_unclassified(change)


def _has_rules_for_access(change: Change, evidence: Evidence) -> bool:
    """Whether the rules for exposure and privilege read this provider's resources, or there is nothing to read."""
    provider = change.type.partition("_")[0]
    if change.provider == KUBERNETES or provider in providers_with_roles():
        return True
    kind = evidence.kinds.of(change)
    return kind is not None and kind.inert
