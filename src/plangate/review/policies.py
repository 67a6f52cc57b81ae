"""Finds the policy documents in a plan, and reads as much of the unknown ones as can be read."""

from collections import defaultdict
from enum import Enum
from typing import Any

from msgspec import Struct

from plangate.changes.plan import UNKNOWN, Action, AttributePath, Change
from plangate.review.evidence import Evidence
from plangate.review.statements import UNREAD, Statement, from_block, from_document, parse
from plangate.review.values import at, each, find, items

DOCUMENT = "aws_iam_policy_document"
MOST_NESTING = 8  # of documents that merge other documents


class Kind(Enum):
    IDENTITY = "what its holder may do"
    TRUST = "who may assume a role"
    RESOURCE = "who may use a resource"
    FRONT_DOOR = "who may call something that is usually open"
    LIMIT = "the most that others may grant"


POLICIES: dict[str, dict[str, Kind]] = {
    **each(
        {"policy": Kind.IDENTITY},
        "aws_iam_policy aws_iam_role_policy aws_iam_user_policy aws_iam_group_policy aws_iot_policy",
    ),
    "aws_ssoadmin_permission_set_inline_policy": {"inline_policy": Kind.IDENTITY},
    "aws_iam_role": {"assume_role_policy": Kind.TRUST, "inline_policy.policy": Kind.IDENTITY},
    **each(
        {"policy": Kind.RESOURCE},
        """aws_acmpca_policy aws_backup_vault_policy aws_cloudwatch_event_bus_policy aws_codebuild_resource_policy
        aws_dynamodb_resource_policy aws_ecr_registry_policy aws_ecr_repository_policy aws_ecrpublic_repository_policy
        aws_efs_file_system_policy aws_glacier_vault_lock aws_glue_resource_policy aws_kinesis_resource_policy
        aws_kms_external_key aws_kms_key aws_kms_key_policy aws_kms_replica_external_key aws_kms_replica_key
        aws_media_store_container_policy aws_msk_cluster_policy aws_networkfirewall_resource_policy aws_oam_sink_policy
        aws_redshift_resource_policy aws_redshiftserverless_resource_policy aws_s3_access_point aws_s3_bucket
        aws_s3_bucket_policy aws_s3control_access_grants_instance_resource_policy aws_s3control_access_point_policy
        aws_s3control_bucket_policy aws_s3control_object_lambda_access_point_policy aws_s3files_file_system_policy
        aws_s3vectors_vector_bucket_policy aws_schemas_registry_policy aws_secretsmanager_secret
        aws_secretsmanager_secret_policy aws_ses_identity_policy aws_sesv2_email_identity_policy aws_sns_topic
        aws_sns_topic_policy aws_sqs_queue aws_sqs_queue_policy aws_vpclattice_resource_policy""",
    ),
    **each(
        {"access_policies": Kind.RESOURCE},
        "aws_elasticsearch_domain aws_elasticsearch_domain_policy aws_opensearch_domain aws_opensearch_domain_policy",
    ),
    **each(
        {"access_policy": Kind.RESOURCE},
        "aws_cloudsearch_domain_service_access_policy aws_cloudwatch_log_destination_policy aws_glacier_vault",
    ),
    **each(
        {"policy_document": Kind.RESOURCE},
        """aws_cloudwatch_log_resource_policy aws_codeartifact_domain_permissions_policy aws_xray_resource_policy
        aws_codeartifact_repository_permissions_policy aws_prometheus_resource_policy""",
    ),
    **each(
        {"resource_policy": Kind.RESOURCE},
        "aws_s3tables_table_bucket_policy aws_s3tables_table_policy aws_sagemaker_model_package_group_policy",
    ),
    "aws_cloudwatch_log_delivery_destination_policy": {"delivery_destination_policy": Kind.RESOURCE},
    "aws_ecr_repository_creation_template": {"repository_policy": Kind.RESOURCE},
    "aws_fsx_s3_access_point_attachment": {"s3_access_point.policy": Kind.RESOURCE},
    "aws_s3control_multi_region_access_point_policy": {"details.policy": Kind.RESOURCE},
    "aws_organizations_resource_policy": {"content": Kind.RESOURCE},
    **each(
        {"policy": Kind.FRONT_DOOR},
        """aws_api_gateway_rest_api aws_api_gateway_rest_api_policy aws_api_gateway_domain_name aws_vpc_endpoint
        aws_vpc_endpoint_policy aws_vpclattice_auth_policy""",
    ),
    "aws_organizations_policy": {"content": Kind.LIMIT},
}


class Policy(Struct, gc=False):
    change: Change
    path: AttributePath
    kind: Kind
    before: list[Statement]
    after: list[Statement]


def policies(evidence: Evidence) -> list[Policy]:
    found = []
    for change in evidence.of(POLICIES):
        for name, kind in POLICIES[change.type].items():
            before = [each for _, text in find(evidence.before(change), name) for each in _known(text)]
            places = [(path, value) for path, value in find(change.after, name) if value not in (None, "")]
            for path, value in places:
                after = _unknown(evidence, change, name, path) if value is UNKNOWN else _known(value)
                if after is not None:
                    found.append(Policy(change, path, kind, before, after))
            if before and not places and change.action is not Action.FORGET:
                found.append(Policy(change, (name.partition(".")[0],), kind, before, []))
    return found


def _known(text: Any) -> list[Statement]:
    return parse(text) if isinstance(text, str) and text.strip() else []


def _unknown(evidence: Evidence, change: Change, name: str, path: AttributePath) -> list[Statement] | None:
    """None when it is the provider's default."""
    if not change.type.endswith("_policy") and not evidence.sets(change, path):
        return None
    if written := evidence.written(change):
        from plangate.source.values import document

        documents = [document(value) for _, value in find(written, name)]
        if documents and UNKNOWN not in documents:
            ids = evidence.reads_only_ids(change, path[0])
            return [statement for each in documents for statement in from_document(each, holes_are_ids=ids)]
    return _from_data(evidence, change, str(path[0]), MOST_NESTING)


def _from_data(evidence: Evidence, reader: Change, argument: str, depth: int) -> list[Statement]:
    """The statements of the policy documents that an argument reads. The plan has them even if they are deferred."""
    documents = evidence.shared(_documents)
    blocks = evidence.references(reader, argument)
    statements = [] if blocks and depth else [UNREAD]
    for block in blocks if depth else ():
        places = ((block, reader.module, reader.index), (block, reader.module), (block,))
        data = next((found[0] for place in places if len(found := documents.get(place, [])) == 1), None)
        statements += _read_data(evidence, data, depth) if data else [UNREAD]
    return statements


def _read_data(evidence: Evidence, data: Change, depth: int) -> list[Statement]:
    if isinstance(text := at(data.after, ("json",)), str):
        return parse(text)
    ids = evidence.reads_only_ids(data, "statement")
    blocks = items(at(data.after, ("statement",)))
    statements = [from_block(block, holes_are_ids=ids) for block in blocks]
    for argument in ("source_policy_documents", "override_policy_documents"):
        merged = items(at(data.after, (argument,)))
        statements += [statement for text in merged for statement in _known(text)]
        if UNKNOWN in merged:
            statements += _from_data(evidence, data, argument, depth - 1)
    return statements


def _documents(evidence: Evidence) -> dict[tuple[object, ...], list[Change]]:
    documents: dict[tuple[object, ...], list[Change]] = defaultdict(list)
    for data in evidence.plan.data:
        if data.type == DOCUMENT:
            for place in ((data.block, data.module, data.index), (data.block, data.module), (data.block,)):
                documents[place].append(data)
    return documents
