"""Finds the name by which the rules know another tool's resource type."""

from functools import cache

from plangate.review.coverage import INERT
from plangate.review.networks import FIREWALLS
from plangate.review.policies import POLICIES
from plangate.review.roles import ATTACHMENTS, is_google_grant
from plangate.review.rules import (
    audit_trail_lowered,
    backups_lowered,
    deletion_protection_removed,
    downtime,
    encryption_lowered,
    guardrail_removed,
    public_access_block_lowered,
    public_resource,
)
from plangate.review.stores import REBUILT, STORES
from plangate.review.values import each

# Most names differ only in their punctuation. These are the services, and the types, that are called something else.
_SERVICES = {
    "aws": {
        **each("", "ec2"),
        "logs": "cloudwatch",
        "events": "cloudwatchevent",
        "cassandra": "keyspaces",
        "opensearchservice": "opensearch",
        "timestream": "timestreamwrite",
        "amazonmq": "mq",
        "aps": "prometheus",
        "amp": "prometheus",
    },
    "azurerm": each("", "core compute network resources containerservice keyvault operationalinsights"),
    "kubernetes": {"core": ""},
}
_TYPES = {
    **each("aws_db_instance", "rds:dbinstance rds:instance"),
    "rds:dbcluster": "aws_rds_cluster",
    "rds:snapshot": "aws_db_snapshot",
    "rds:clustersnapshot": "aws_db_cluster_snapshot",
    **each("aws_db_proxy", "rds:dbproxy rds:proxy"),
    "docdb:dbcluster": "aws_docdb_cluster",
    "docdb:dbinstance": "aws_docdb_cluster_instance",
    "neptune:dbcluster": "aws_neptune_cluster",
    "neptune:dbinstance": "aws_neptune_cluster_instance",
    "ec2:volume": "aws_ebs_volume",
    "ec2:securitygroupingress": "aws_vpc_security_group_ingress_rule",
    "ec2:networkaclentry": "aws_network_acl_rule",
    "elasticache:cachecluster": "aws_elasticache_cluster",
    "fsx:filesystem": "aws_fsx_lustre_file_system",
    "fsx:volume": "aws_fsx_ontap_volume",
    "backup:backupvault": "aws_backup_vault",
    "backup:backupplan": "aws_backup_plan",
    "backup:backupselection": "aws_backup_selection",
    "route53:hostedzone": "aws_route53_zone",
    "route53:recordset": "aws_route53_record",
    "iam:managedpolicy": "aws_iam_policy",
    # Users and groups carry policies in the same properties as a role.
    **each("aws_iam_role", "iam:user iam:group"),
    "lambda:url": "aws_lambda_function_url",
    "cloudtrail:trail": "aws_cloudtrail",
    **each("aws_kinesis_firehose_delivery_stream", "kinesisfirehose:deliverystream"),
    **each("aws_directory_service_directory", "directoryservice:microsoftad directoryservice:simplead"),
    **each("aws_lb", "elasticloadbalancingv2:loadbalancer lb:loadbalancer alb:loadbalancer"),
    **each("aws_elb", "elasticloadbalancing:loadbalancer elb:loadbalancer"),
    **each("aws_lb_listener", "elasticloadbalancingv2:listener"),
    **each("aws_lb_target_group", "elasticloadbalancingv2:targetgroup"),
    "glue:database": "aws_glue_catalog_database",
    "glue:table": "aws_glue_catalog_table",
    "s3express:directorybucket": "aws_s3_directory_bucket",
    "sdb:domain": "aws_dynamodb_table",
}
_OTHERS = {
    "azurerm:sql:database": "azurerm_mssql_database",
    "azurerm:sql:server": "azurerm_mssql_server",
    "azurerm:compute:disk": "azurerm_managed_disk",
    "azurerm:keyvault:vault": "azurerm_key_vault",
    "azurerm:storage:blobcontainer": "azurerm_storage_container",
    "azurerm:dbforpostgresql:server": "azurerm_postgresql_flexible_server",
    "azurerm:dbformysql:server": "azurerm_mysql_flexible_server",
    "azurerm:containerservice:managedcluster": "azurerm_kubernetes_cluster",
    **each("azurerm_cosmosdb_account", "azurerm:documentdb:databaseaccount azurerm:cosmosdb:databaseaccount"),
    "azurerm:authorization:assignment": "azurerm_role_assignment",
    "google:organizations:project": "google_project",
    "google:projects:iammember": "google_project_iam_member",
    "google:projects:iambinding": "google_project_iam_binding",
}


@cache
def _known() -> dict[str, str]:
    guarding = (
        audit_trail_lowered,
        backups_lowered,
        deletion_protection_removed,
        encryption_lowered,
        guardrail_removed,
        public_access_block_lowered,
    )
    names = {*STORES, *REBUILT, *FIREWALLS, *POLICIES, *ATTACHMENTS, *downtime.TYPES, *public_resource.CONDITIONS}
    return {name.replace("_", ""): name for name in names.union(*(rule.GUARDS for rule in guarding))}


def is_known(kind: str) -> bool:
    return kind.replace("_", "") in _known() or is_google_grant(kind) or kind.startswith(INERT)


def rule_type(provider: str, service: str, name: str) -> str:
    """`provider` is Terraform's, and `name` is in snake case."""
    service, squashed = service.lower(), name.replace("_", "").removesuffix("v2")
    if (
        named := _TYPES.get(f"{service}:{squashed}")
        if provider == "aws"
        else _OTHERS.get(f"{provider}:{service}:{squashed}")
    ):
        return named
    services = (service, _SERVICES.get(provider, {}).get(service, service), *[""] * squashed.startswith(service))
    found = (_known().get(f"{provider}{each}{squashed}") for each in services)
    return next(filter(None, found), f"{provider}_{service}_{name}")
