from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from plangate.changes.plan import Action, Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.safeguards import lowered, reduced
from plangate.review.values import (
    at,
    each,
    items,
    number,
    words,
)


def to_one_or_none(before: Any, after: Any) -> bool:
    return reduced(before, after) and (number(after) or 0) <= 1


def floor_to_one_or_none(before: Any, after: Any) -> bool:
    """A floor that goes from one to none only lets an idle service sleep."""
    return to_one_or_none(before, after) and (number(before) or 0) >= 2


def to_none(before: Any, after: Any) -> bool:
    """For counts that leave out the primary."""
    return reduced(before, after) and not number(after)


SETTINGS = {
    **each(
        to_one_or_none,
        """desired_count desired_size desired_instances aws_autoscaling_group:desired_capacity
        aws_autoscaling_group:max_size scaling_config.max_size aws_appautoscaling_target:max_capacity
        num_cache_clusters num_cache_nodes number_of_broker_nodes number_of_nodes replication_factor instance_count
        initial_instance_count shard_instance_count desired_replication_count dedicated_master_count node_count
        num_nodes target_size aws_spot_fleet_request:target_capacity total_target_capacity manual_instance_count
        spec.replicas azurerm_linux_virtual_machine_scale_set:instances
        azurerm_windows_virtual_machine_scale_set:instances azurerm_service_plan:worker_count""",
    ),
    **each(
        floor_to_one_or_none,
        """aws_autoscaling_group:min_size scaling_config.min_size
        aws_apprunner_auto_scaling_configuration_version:min_size aws_appautoscaling_target:min_capacity min_task_count
        min_node_count total_min_node_count min_replicas min_instance_count min_count""",
    ),
    **each(
        to_none,
        """replicas_per_node_group num_replicas_per_shard replica_count read_replica_count replicas_per_primary
        replicas_per_master compute_redundancy""",
    ),
    "aws_dynamodb_table:replica": lambda before, after: to_none(len(items(before)), len(items(after))),
    "aws_lambda_function:reserved_concurrent_executions": lambda before, after: after == 0,
}
RUNNING = {"aws_ecs_service": "desired_count", "aws_autoscaling_group": "desired_capacity"}
MEMBERS = words("aws_rds_cluster_instance aws_docdb_cluster_instance aws_neptune_cluster_instance")


@rule(
    "redundancy-cut",
    Severity.HIGH,
    RELIABILITY,
    title="loses its redundancy",
    danger="One failure, or one deployment, is then an outage.",
    remedy="Keep at least two, or the earlier number.",
    aliases=("REL-001",),
)
def redundancy_cut(evidence: Evidence) -> Iterator[Risk]:
    """Tasks, instances, nodes or replicas are cut to one or none, or a service that runs several is deleted.

    An ECS service that goes from three or more tasks to one is also REL-001.
    """
    for risk in lowered(evidence, SETTINGS):
        change = risk.change
        if change and change.type == "aws_ecs_service" and type(risk) is Risk:
            tasks = [number(at(side, ("desired_count",))) or 0 for side in (evidence.before(change), change.after)]
            risk.aliases = ("REL-001",) if tasks[0] >= 3 and tasks[1] == 1 else ()
        yield risk
    yield from _members_deleted(evidence)
    for change in evidence.of(RUNNING):
        if stops_running(change, evidence):
            yield Risk(
                change,
                "is deleted while it runs several copies",
                meaning="It stops serving.",
                remedy="If you mean to retire it, accept this finding.",
            )


def stops_running(change: Change, evidence: Evidence) -> bool:
    if change.action is not Action.DELETE or change.type not in RUNNING:
        return False
    several = (number(at(change.before, (RUNNING[change.type],))) or 0) >= 2
    return several and not evidence.causes.teardown and change.address not in evidence.causes.explained


def _members_deleted(evidence: Evidence) -> Iterator[Risk]:
    """A cluster's instances are resources of their own, so they are counted."""
    clusters = defaultdict(list)
    for change in evidence.of(MEMBERS):
        clusters[str(at(change.before or change.after, ("cluster_identifier",)))].append(change)
    for members in clusters.values():
        deleted = [each for each in members if each.action is Action.DELETE and not evidence.causes.forced_by(each)]
        left = sum(member.action is not Action.DELETE for member in members)
        if deleted and left <= 1 and any(each.address not in evidence.causes.successors for each in deleted):
            says = f"is deleted, which leaves its cluster with {'one instance' if left else 'no instance'}"
            yield Risk(deleted[0], says, related=tuple(member.address for member in deleted[1:]))
