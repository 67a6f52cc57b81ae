from collections.abc import Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.safeguards import dropped, lowered, opted_in, ranked, removed, shortened, turned_off, turned_on
from plangate.review.values import (
    each,
    items,
    number,
)


def fewer_days(before: Any, after: Any) -> bool:
    """A negative period is for ever."""
    old, new = number(before) or 0, number(after) or 0
    return new >= 0 and (old < 0 or new < old)


SETTINGS = {
    **each(
        fewer_days,
        """backup_retention_period backup_retention_days automated_snapshot_retention_period
        manual_snapshot_retention_period automatic_backup_retention_days snapshot_retention_limit backtrack_window
        recovery_period_in_days recovery_window_days retained_backups transaction_log_retention_days retain_rule.count
        retain_rule.interval backup.retention_in_hours soft_delete_retention_days delete_retention_policy.days
        container_delete_retention_policy.days soft_delete_policy.retention_duration_seconds""",
    ),
    **each(
        turned_off,
        """point_in_time_recovery.enabled point_in_time_recovery.status
        aws_dynamodb_table_replica:point_in_time_recovery replica.point_in_time_recovery point_in_time_recovery_enabled
        versioning.enabled versioning_configuration.status blob_properties.versioning_enabled mfa_delete
        backup_policy.status backup_retention_enabled backup_configuration.enabled binary_log_enabled
        automated_backup_policy.enabled continuous_backup_config.enabled final_backup_config.enabled
        retain_backups_on_delete create_snapshot_before_destroy final_snapshot enable_continuous_backup
        snapshots_enabled geo_backup_enabled geo_redundant_backup_enabled rdb_backup_enabled aof_backup_enabled
        aws_dlm_lifecycle_policy:state aws_s3_bucket_replication_configuration:rule.status""",
    ),
    **each(turned_on, "skip_final_snapshot skip_final_backup"),
    "delete_automated_backups": opted_in,
    **each(
        dropped,
        """aws_elasticache_cluster:final_snapshot_identifier aws_elasticache_replication_group:final_snapshot_identifier
        aws_memorydb_cluster:final_snapshot_name rule.copy_action""",
    ),
    "lifecycle.delete_after": shortened,
    "point_in_time_recovery_enablement": ranked("POINT_IN_TIME_RECOVERY_ENABLED"),
    "aws_backup_plan:rule": lambda before, after: len(items(after)) < len(items(before)),
}
GUARDS = {
    **each("bucket", "aws_s3_bucket_versioning aws_s3_bucket_replication_configuration"),
    **each("cluster_identifier", "aws_redshift_snapshot_copy aws_redshift_snapshot_schedule_association"),
    **each("", "aws_backup_plan aws_dlm_lifecycle_policy aws_rbin_rule azurerm_backup_policy_vm"),
    "aws_backup_selection": "plan_id",
    "aws_efs_backup_policy": "file_system_id",
    "aws_efs_replication_configuration": "source_file_system_id",
    "aws_db_instance_automated_backups_replication": "source_db_instance_arn",
    "google_compute_disk_resource_policy_attachment": "disk",
    "google_firestore_backup_schedule": "database",
    "google_spanner_backup_schedule": "database",
    "azurerm_backup_protected_vm": "source_vm_id",
}


@rule(
    "backups-lowered",
    Severity.HIGH,
    RELIABILITY,
    title="has its backups lowered",
    danger="After a mistake or a failure there is less, or nothing, to restore from.",
    remedy="Restore the earlier setting.",
)
def backups_lowered(evidence: Evidence) -> Iterator[Risk]:
    """Backups, final snapshots, versioning, replication or point-in-time recovery are off, shorter or deleted."""
    yield from lowered(evidence, SETTINGS)
    yield from removed(evidence, GUARDS, "no more copies are kept")
