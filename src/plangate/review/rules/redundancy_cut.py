from collections.abc import Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.safeguards import each, lowered
from plangate.review.values import at, number


def to_one_or_none(before: Any, after: Any) -> bool:
    old, new = number(before) or 0, number(after) or 0
    return new <= 1 and new < old


SETTINGS = each(to_one_or_none, "desired_count")


@rule(
    "redundancy-cut",
    Severity.HIGH,
    RELIABILITY,
    title="loses its redundancy",
    danger="One failure, or one deployment, is then an outage.",
    remedy="Keep at least two.",
    aliases=("REL-001",),
)
def redundancy_cut(evidence: Evidence) -> Iterator[Risk]:
    """Tasks, instances, nodes or replicas are cut to one or none."""
    for risk in lowered(evidence, SETTINGS):
        change = risk.change
        if change and change.type == "aws_ecs_service" and (number(at(change.before, risk.attribute)) or 0) >= 3:
            risk.aliases = ("REL-001",)
        yield risk
