import re
from collections.abc import Iterator
from typing import Any

from plangate.changes.plan import UNKNOWN, Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.safeguards import dropped, is_on, lowerings, ranked, removed, risk_of, turned_off, turned_on
from plangate.review.values import (
    at,
    each,
    is_set,
)


def older_tls(before: Any, after: Any) -> bool:
    """The lowest version allowed is in the name: TLS1_2, TLSv1.1_2016, ELBSecurityPolicy-TLS13-1-2-2021-06."""

    def modern(name: Any) -> bool:
        return re.search(r"(?<!\d)1[-_.][23](?!\d)", str(name)) is not None

    return modern(before) and is_set(after) and not modern(after)


SETTINGS = {
    **each(
        turned_off,
        """encrypted storage_encrypted kms_encrypted at_rest_encryption_enabled transit_encryption_enabled
        transit_encryption tls_enabled require_tls enforce_https require_https https_only https_traffic_only_enabled
        enable_key_rotation sqs_managed_sse_enabled server_side_encryption.enabled encrypt_at_rest.enabled
        node_to_node_encryption.enabled encryption_in_transit.in_cluster cache_data_encrypted catalog_encryption_mode
        s3_encryption_mode cloudwatch_encryption_mode cloud_watch_encryption_enabled s3_bucket_encryption_enabled
        cluster_endpoint_encryption_type enable_inter_container_traffic_encryption root_volume_encryption_enabled
        user_volume_encryption_enabled return_connection_password_encrypted require_encryption
        encryption_at_host_enabled host_encryption_enabled infrastructure_encryption_enabled
        transparent_data_encryption_enabled ssl_enforcement_enabled aws_ebs_encryption_by_default:enabled
        aws_kms_key:is_enabled aws_kms_external_key:enabled aws_kms_replica_key:enabled
        aws_kms_replica_external_key:enabled aws_kinesis_stream:encryption_type""",
    ),
    **each(turned_on, "encryption_disabled non_ssl_port_enabled insecure_ssl"),
    **each(
        dropped,
        """kms_key_id kms_key_arn kms_master_key_id kms_key kms_key_identifier kms_key_name encryption_key_arn
        encryption_key_name encryption.default_kms_key_name default_encryption_configuration.kms_key_name
        disk_encryption_set_id customer_managed_key aws_eks_cluster:encryption_config
        google_kms_crypto_key:rotation_period""",
    ),
    **each(
        older_tls,
        "ssl_policy tls_security_policy security_policy minimum_protocol_version min_tls_version minimum_tls_version",
    ),
    "sse_algorithm": lambda before, after: str(before).startswith("aws:kms") and not str(after).startswith("aws:kms"),
    "viewer_protocol_policy": lambda before, after: after == "allow-all",
    "origin_protocol_policy": ranked("https-only"),
    "client_broker": ranked("TLS", "TLS_PLAINTEXT"),
    "transit_encryption_mode": lambda before, after: (
        before in ("required", "SERVER_AUTHENTICATION") and after != before
    ),
    "tls_policy": ranked("require"),
    "ssl_mode": lambda before, after: is_on(before) and after in ("none", "ALLOW_UNENCRYPTED_AND_ENCRYPTED"),
    "database_encryption.state": ranked("ENCRYPTED"),
    **each(
        lambda before, after: before in ("HTTPS", "TLS") and after in ("HTTP", "TCP"),
        "aws_lb_listener:protocol aws_alb_listener:protocol",
    ),
}
GUARDS = {
    "aws_s3_bucket_server_side_encryption_configuration": "bucket",
    "aws_secretsmanager_secret_rotation": "secret_id",
    "aws_route53_hosted_zone_dnssec": "hosted_zone_id",
    "azurerm_storage_account_customer_managed_key": "storage_account_id",
    **each("", "aws_ebs_encryption_by_default aws_ebs_default_kms_key aws_glue_data_catalog_encryption_settings"),
}


@rule(
    "encryption-lowered",
    Severity.HIGH,
    SECURITY,
    title="has its encryption weakened",
    danger=(
        "Data may then be stored or sent in the clear, or under a weaker key. A disabled key makes its data unreadable."
    ),
    remedy="Restore the earlier setting.",
)
def encryption_lowered(evidence: Evidence) -> Iterator[Risk]:
    """Encryption at rest or in transit is off or weaker, or a key is dropped, disabled or no longer rotated."""
    for found in lowerings(evidence, SETTINGS).values():
        if not _trades_up(found[0].change):
            yield risk_of(found)
    yield from removed(evidence, GUARDS, "the encryption or rotation that it sets up stops")


def _trades_up(change: Change) -> bool:
    """A queue turns its managed encryption off in order to use a key."""
    key = at(change.after, ("kms_master_key_id",))
    return change.type == "aws_sqs_queue" and (key is UNKNOWN or is_set(key))
