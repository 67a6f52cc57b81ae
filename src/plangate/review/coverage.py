"""What a verdict does and does not speak for."""

from plangate.changes.plan import KUBERNETES
from plangate.review.evidence import CLOUDS, Evidence
from plangate.review.values import listed

# These providers change nothing outside the state, so there is nothing for a rule to know.
INERT = ("terraform_data", "null_", "random_", "time_", "tls_", "archive_")


def coverage(evidence: Evidence) -> tuple[list[str], list[str]]:
    settings, plan = evidence.settings, evidence.plan
    covered = ["data loss", "safeguards", "exposure", "privilege", "availability"]
    if settings.protected or settings.required_tags or settings.incidents or settings.policies:
        covered.append("the team's own rules")
    not_covered = ["cost", "application behaviour"]
    in_cluster = [change for change in plan.changes if change.provider == KUBERNETES]
    if any("." in change.type and change.type != "Release.helm.sh" and change.does_something for change in in_cluster):
        not_covered.append("what custom resources do")
    if not in_cluster and (evidence.source is None or evidence.base is None):
        not_covered.append("prevent_destroy")
    foreign = {
        change.type.partition("_")[0] for change in evidence.active if not change.type.startswith(CLOUDS + INERT)
    }
    if foreign and not in_cluster:
        not_covered.append(f"most risks of {listed(sorted(foreign))} resources")
    if plan.targeted:
        not_covered.append("resources outside the target")
    if plan.predicted:
        not_covered.append("the real state")
    return covered, not_covered
