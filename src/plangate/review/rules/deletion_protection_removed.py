from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.safeguards import each, lowered, turned_off

SETTINGS = each(turned_off, "deletion_protection deletion_protection_enabled")
RDS = ("aws_db_instance", "aws_rds_cluster", "aws_rds_global_cluster")


@rule(
    "deletion-protection-removed",
    Severity.CRITICAL,
    RELIABILITY,
    title="loses its deletion protection",
    danger="Nothing then stops a later plan, or a slip in the console, from deleting it.",
    remedy="Keep the protection on. If you mean to delete the resource, accept this finding and say so.",
    aliases=("BR-001",),
)
def deletion_protection_removed(evidence: Evidence) -> Iterator[Risk]:
    """Deletion or termination protection is turned off, or its line is deleted. On RDS it is also BR-001."""
    for risk in lowered(evidence, SETTINGS):
        if risk.change and risk.change.type in RDS and type(risk) is Risk:
            risk.aliases = ("BR-001",)
        yield risk
