from collections.abc import Callable, Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.safeguards import lowered, turned_off
from plangate.review.values import (
    each,
    items,
)


def to_one_zone(before: Any, after: Any) -> bool:
    return len(items(before)) >= 2 and len(items(after)) == 1


def _losing(*words: str) -> Callable[[Any, Any], bool]:
    """For a mode whose name says whether it spans zones."""
    return lambda before, after: (
        any(word in str(before) for word in words) and not any(word in str(after) for word in words)
    )


SETTINGS = {
    **each(
        turned_off,
        """multi_az multi_az_enabled multi_az_with_standby_enabled automatic_failover_enabled zone_awareness_enabled
        standby_replicas zone_redundant zone_redundancy_enabled zone_balancing_enabled high_availability.mode""",
    ),
    **each(_losing("MULTI_AZ", "MULTIAZ"), "deployment_mode deployment_type"),
    **each(
        to_one_zone,
        """vpc_zone_identifier aws_autoscaling_group:availability_zones network_configuration.subnets
        aws_eks_node_group:subnet_ids aws_lb:subnets aws_alb:subnets aws_elb:subnets aws_elb:availability_zones
        node_locations distribution_policy_zones zones""",
    ),
    "az_mode": _losing("cross-az", "MULTI"),
    "availability_type": _losing("REGIONAL"),
    "google_redis_instance:tier": _losing("STANDARD_HA"),
    "account_replication_type": _losing("ZRS", "GRS"),
}


@rule(
    "multi-az-off",
    Severity.HIGH,
    RELIABILITY,
    title="no longer spans availability zones",
    danger="The failure of one zone, or routine maintenance, is then an outage.",
    remedy="Restore the earlier setting.",
)
def multi_az_off(evidence: Evidence) -> Iterator[Risk]:
    """Multi-AZ, zone awareness or automatic failover is turned off, or a service is left with one subnet or zone."""
    yield from lowered(evidence, SETTINGS)
