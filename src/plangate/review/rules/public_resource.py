from collections.abc import Callable, Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.conditions import Condition, Values, met, one_of
from plangate.review.evidence import Evidence
from plangate.review.roles import is_google_grant
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.values import each


def _has(*names: str) -> Callable[[Values], bool]:
    return lambda values: any(values.get(name) not in (None, "", "*", []) for name in names)


def _is_everyone(uri: Any) -> bool:
    return str(uri).endswith(("/AllUsers", "/AuthenticatedUsers"))


def _flag(attribute: str, state: str, *words: str) -> tuple[Condition]:
    return (Condition(attribute, one_of(*words or ("true",)), state),)


def _switch(attribute: str, state: str, word: str, severity: Severity = Severity.HIGH) -> tuple[Condition]:
    return (Condition(attribute, one_of(word), state, on_create=None, on_change=severity),)


_REACHABLE = "reachable from the internet"
_READABLE = "readable by anyone"
_SHARED = "shared with every AWS account"
_CALLABLE = "callable by anyone"
_ADDRESSED = "addressable from the internet"
_ACL = _flag("acl", _READABLE, "public-read", "public-read-write", "authenticated-read")
_ALL_USERS = ("allusers", "allauthenticatedusers")
_GOOGLE = _flag("member", "open to anyone", *_ALL_USERS) + _flag("members", "open to anyone", *_ALL_USERS)
CONDITIONS: dict[str, tuple[Condition, ...]] = {
    **each(
        _flag("publicly_accessible", _REACHABLE),
        """aws_db_instance aws_rds_cluster_instance aws_rds_shard_group aws_redshift_cluster
        aws_redshiftserverless_workgroup aws_neptune_cluster_instance aws_dms_replication_instance
        aws_lightsail_database aws_mq_broker aws_m2_environment aws_timestreaminfluxdb_db_cluster
        aws_timestreaminfluxdb_db_instance""",
    ),
    "aws_neptunegraph_graph": _flag("public_connectivity", _REACHABLE),
    **each(_ACL, "aws_s3_object aws_s3_bucket_object aws_s3_object_copy"),
    "aws_s3_bucket": (*_ACL, Condition("grant.uri", _is_everyone, _READABLE, unless=_has("acl"))),
    "aws_s3_bucket_acl": (
        *_ACL,
        Condition("access_control_policy.grant.grantee.uri", _is_everyone, _READABLE, unless=_has("acl")),
    ),
    **each(
        _flag("shared_accounts", _SHARED, "all"),
        "aws_db_snapshot aws_db_snapshot_copy aws_db_cluster_snapshot aws_rds_cluster_snapshot_copy",
    ),
    "aws_ami_launch_permission": _flag("group", _SHARED, "all"),
    "aws_snapshot_create_volume_permission": _flag("account_id", _SHARED, "all"),
    "aws_ssm_document": _flag("permissions.account_ids", _SHARED, "all"),
    "aws_imagebuilder_distribution_configuration": _flag(
        "distribution.ami_distribution_configuration.launch_permission.user_groups", _SHARED, "all"
    ),
    "aws_vpc_endpoint_service": _flag("allowed_principals", _SHARED, "*"),
    "aws_vpc_endpoint_service_allowed_principal": _flag("principal_arn", _SHARED, "*"),
    "aws_lambda_layer_version_permission": (
        Condition("principal", one_of("*"), _SHARED, unless=_has("organization_id")),
    ),
    "aws_cloudwatch_event_permission": (
        Condition("principal", one_of("*"), "open to every AWS account", unless=_has("condition")),
    ),
    "aws_lambda_permission": (
        Condition(
            "principal",
            one_of("*"),
            "a grant that lets anyone call the function",
            unless=_has("source_arn", "source_account", "principal_org_id"),
        ),
    ),
    "aws_lambda_function_url": _flag("authorization_type", _CALLABLE, "none"),
    "aws_codebuild_project": _flag("project_visibility", _READABLE, "public_read"),
    "aws_cognito_identity_pool": _flag("allow_unauthenticated_identities", "a source of credentials for anyone"),
    "aws_opensearch_domain": _flag("advanced_security_options.anonymous_auth_enabled", "open without a login"),
    "aws_msk_cluster": _switch("client_authentication.unauthenticated", "open without a login", "true"),
    "aws_api_gateway_method": _switch("authorization", _CALLABLE, "none"),
    "aws_apigatewayv2_route": _switch("authorization_type", _CALLABLE, "none"),
    **each(_switch("auth_type", _CALLABLE, "none"), "aws_vpclattice_service aws_vpclattice_service_network"),
    **each(_switch("internal", _REACHABLE, "false"), "aws_lb aws_alb aws_elb"),
    "aws_apprunner_service": _switch(
        "network_configuration.ingress_configuration.is_publicly_accessible", _REACHABLE, "true"
    ),
    "aws_ram_resource_share": _switch(
        "allow_external_principals", "shareable outside the organisation", "true", Severity.MEDIUM
    ),
    **each(
        _switch("associate_public_ip_address", _ADDRESSED, "true", Severity.MEDIUM),
        "aws_instance aws_launch_configuration",
    ),
    "aws_launch_template": _switch(
        "network_interfaces.associate_public_ip_address", _ADDRESSED, "true", Severity.MEDIUM
    ),
    "aws_ecs_service": _switch("network_configuration.assign_public_ip", _ADDRESSED, "true", Severity.MEDIUM),
    "aws_subnet": _switch(
        "map_public_ip_on_launch", "a subnet that gives out public addresses", "true", Severity.MEDIUM
    ),
    **each(
        _flag("entity", _READABLE, *_ALL_USERS),
        """google_storage_bucket_access_control google_storage_default_object_access_control
        google_storage_object_access_control""",
    ),
    "google_storage_bucket_acl": _flag("predefined_acl", _READABLE, "publicread", "publicreadwrite"),
    "google_bigquery_dataset": _flag("access.special_group", _READABLE, *_ALL_USERS),
    "google_sql_database_instance": _switch("settings.ip_configuration.ipv4_enabled", _ADDRESSED, "true"),
    "google_cloud_run_v2_service": _flag("invoker_iam_disabled", _CALLABLE),
    "azurerm_storage_container": _flag("container_access_type", _READABLE, "blob", "container"),
    "azurerm_container_registry": _flag("anonymous_pull_enabled", _READABLE),
}


@rule(
    "public-resource",
    Severity.HIGH,
    SECURITY,
    title="becomes public",
    danger="People outside your accounts can reach it, or use it.",
    remedy="Keep it private, and name those who need it.",
)
def public_resource(evidence: Evidence) -> Iterator[Risk]:
    """A database, bucket, snapshot, image, function or API is made public by a flag, an ACL or a grant.

    A new load balancer or API method may be public; one that was private or authenticated may not become so.
    A public address for an existing instance, service or subnet is medium.
    """
    grants = {kind: _GOOGLE for kind in evidence.by_type if is_google_grant(kind)}
    yield from met(evidence, CONDITIONS | grants)
