from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.safeguards import dropped, lost_member, lowered, ranked, removed, turned_off, turned_on
from plangate.review.values import (
    each,
)

SETTINGS = {
    **each(
        turned_off,
        """enable_logging enable_log_file_validation is_multi_region_trail is_organization_trail
        include_global_service_events include_management_events multi_region_enabled access_logs.enabled
        connection_logs.enabled connection_log_options.enabled log_publishing_options.enabled logs.audit
        cloudwatch_logs.enabled flow_logs_enabled audit_logs.enable s3_logs.enable file_access_audit_log_level
        recording_group.all_supported image_scanning_configuration.scan_on_push aws_guardduty_detector:enable
        aws_guardduty_detector_feature:status aws_config_configuration_recorder_status:is_enabled
        aws_cloudtrail_event_data_store:organization_enabled aws_securityhub_standards_control:control_status
        azurerm_network_watcher_flow_log:enabled azurerm_mssql_server_extended_auditing_policy:enabled
        google_container_cluster:logging_service""",
    ),
    **each(turned_on, "disable_all_logs aws_cloudtrail_event_data_store:suspend google_logging_project_sink:disabled"),
    **each(
        lost_member,
        """enabled_cloudwatch_logs_exports enable_cloudwatch_logs_exports enabled_cluster_log_types log_exports
        logging_config.enable_components""",
    ),
    **each(
        dropped,
        """cloud_watch_logs_group_arn access_log_settings logging.target_bucket logging.log_bucket logging_config.bucket
        google_compute_subnetwork:log_config google_compute_firewall:log_config""",
    ),
    "read_write_type": ranked("All", "WriteOnly"),
    "aws_flow_log:traffic_type": ranked("ALL"),
    "aws_macie2_account:status": ranked("ENABLED"),
}
GUARDS = {
    **each(
        "",
        """aws_cloudtrail aws_guardduty_detector aws_guardduty_organization_configuration aws_securityhub_account
        aws_securityhub_account_v2 aws_config_configuration_recorder aws_config_delivery_channel
        aws_config_configuration_recorder_status aws_accessanalyzer_analyzer aws_macie2_account aws_inspector2_enabler
        aws_detective_graph aws_route53_resolver_query_log_config aws_bedrock_model_invocation_logging_configuration
        aws_securitylake_aws_log_source google_project_iam_audit_config google_organization_iam_audit_config
        google_folder_iam_audit_config google_logging_project_sink google_logging_organization_sink
        azurerm_network_watcher_flow_log azurerm_security_center_subscription_pricing""",
    ),
    **each("detector_id", "aws_guardduty_detector_feature aws_guardduty_publishing_destination"),
    "aws_flow_log": "vpc_id subnet_id eni_id transit_gateway_id",
    "aws_s3_bucket_logging": "bucket",
    "aws_redshift_logging": "cluster_identifier",
    "aws_rds_cluster_activity_stream": "resource_arn",
    "aws_route53_query_log": "zone_id",
    "aws_wafv2_web_acl_logging_configuration": "resource_arn",
    "aws_networkfirewall_logging_configuration": "firewall_arn",
    "azurerm_monitor_diagnostic_setting": "target_resource_id",
    "azurerm_mssql_server_extended_auditing_policy": "server_id",
}


@rule(
    "audit-trail-lowered",
    Severity.HIGH,
    SECURITY,
    title="records less than before",
    danger="What happens from then on leaves no record, or is not looked at.",
    remedy="Restore the earlier setting.",
)
def audit_trail_lowered(evidence: Evidence) -> Iterator[Risk]:
    """An audit trail, a flow or access log, or a threat detector is stopped, narrowed or deleted."""
    yield from lowered(evidence, SETTINGS)
    yield from removed(evidence, GUARDS, "what it records or detects stops")
