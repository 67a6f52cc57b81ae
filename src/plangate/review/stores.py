"""The resource types that hold something which a new one would not have."""

from plangate.changes.plan import Change
from plangate.changes.review import Severity
from plangate.review.values import each, find, is_set, words

# Today's providers have dropped these, and stacks that are pinned to an older one still have them.
RETIRED = {
    **each(
        "stored data",
        "azurerm_sql_server azurerm_sql_managed_instance azurerm_mysql_server azurerm_mariadb_server",
    ),
    **each(
        "tables", "azurerm_sql_database azurerm_sql_managed_database azurerm_mysql_database azurerm_mariadb_database"
    ),
    **each("objects", "azurerm_data_lake_store"),
}
STORES = {
    **RETIRED,
    **each(
        "stored data",
        """aws_db_instance aws_rds_cluster aws_rds_global_cluster aws_rds_shard_group aws_docdb_cluster
        ansible_database aws_docdb_global_cluster aws_docdbelastic_cluster aws_dsql_cluster aws_neptune_cluster
        aws_neptune_global_cluster aws_neptunegraph_graph aws_redshift_cluster aws_redshiftserverless_namespace
        aws_lightsail_database aws_qldb_ledger aws_timestreaminfluxdb_db_cluster aws_timestreaminfluxdb_db_instance
        aws_finspace_kx_database aws_finspace_kx_environment aws_odb_cloud_autonomous_vm_cluster
        aws_odb_cloud_vm_cluster aws_odb_cloud_exadata_infrastructure google_sql_database_instance
        google_spanner_instance google_alloydb_cluster azurerm_mssql_server azurerm_mssql_managed_instance
        azurerm_mysql_flexible_server azurerm_postgresql_flexible_server azurerm_postgresql_server
        azurerm_cosmosdb_account azurerm_kusto_cluster azurerm_synapse_workspace""",
    ),
    **each(
        "tables",
        """aws_keyspaces_keyspace aws_timestreamwrite_database aws_athena_database aws_glue_catalog_database
        aws_glue_catalog aws_s3tables_namespace aws_s3tables_table_bucket google_sql_database google_spanner_database
        google_bigquery_dataset google_bigtable_instance azurerm_mssql_database azurerm_mssql_managed_database
        azurerm_mysql_flexible_database azurerm_postgresql_flexible_server_database azurerm_postgresql_database
        azurerm_cosmosdb_sql_database azurerm_cosmosdb_mongo_database azurerm_kusto_database
        azurerm_synapse_sql_pool""",
    ),
    **each(
        "data",
        """aws_dynamodb_table aws_dynamodb_global_table aws_keyspaces_table aws_timestreamwrite_table aws_s3tables_table
        aws_elasticache_cluster aws_elasticache_replication_group aws_elasticache_global_replication_group
        aws_elasticache_serverless_cache aws_memorydb_cluster aws_memorydb_multi_region_cluster aws_elasticsearch_domain
        aws_opensearch_domain aws_opensearchserverless_collection aws_cloudsearch_domain aws_kendra_index
        aws_s3vectors_index aws_s3vectors_vector_bucket aws_sagemaker_feature_group aws_sagemaker_domain
        aws_sagemaker_notebook_instance aws_sagemaker_space aws_sagemaker_mlflow_tracking_server aws_emr_cluster
        aws_eks_cluster aws_cloudfront_key_value_store aws_prometheus_workspace aws_grafana_workspace
        aws_bedrockagentcore_memory aws_bedrockagent_knowledge_base aws_bedrock_custom_model aws_qbusiness_application
        aws_rekognition_collection aws_location_geofence_collection aws_location_tracker aws_customerprofiles_domain
        aws_connect_instance aws_datazone_domain aws_dataexchange_data_set aws_sesv2_contact_list
        aws_verifiedpermissions_policy_store aws_workspaces_workspace aws_lightsail_instance aws_workmail_organization
        aws_workmail_user google_bigquery_table google_bigtable_table google_firestore_database google_redis_instance
        google_redis_cluster google_container_cluster azurerm_redis_cache azurerm_cosmosdb_sql_container
        azurerm_cosmosdb_mongo_collection azurerm_storage_table azurerm_search_service azurerm_kubernetes_cluster""",
    ),
    **each(
        "objects",
        """aws_s3_bucket aws_s3_directory_bucket aws_s3control_bucket aws_lightsail_bucket aws_media_store_container
        aws_glacier_vault google_storage_bucket azurerm_storage_account azurerm_storage_container
        azurerm_storage_data_lake_gen2_filesystem""",
    ),
    **each(
        "files",
        """ansible_directory ansible_volume
        aws_ebs_volume aws_ebs_volume_copy aws_efs_file_system aws_s3files_file_system aws_fsx_lustre_file_system
        aws_fsx_ontap_file_system aws_fsx_ontap_storage_virtual_machine aws_fsx_ontap_volume aws_fsx_openzfs_file_system
        aws_fsx_openzfs_volume aws_fsx_windows_file_system aws_lightsail_disk aws_finspace_kx_volume
        aws_storagegateway_cached_iscsi_volume aws_storagegateway_stored_iscsi_volume aws_codecommit_repository
        aws_codecatalyst_source_repository google_compute_disk google_compute_region_disk google_filestore_instance
        google_sourcerepo_repository azurerm_managed_disk azurerm_storage_share azurerm_netapp_volume
        kubernetes_persistent_volume kubernetes_persistent_volume_v1 kubernetes_persistent_volume_claim
        kubernetes_persistent_volume_claim_v1""",
    ),
    **each(
        "backed-up data",
        """aws_backup_vault aws_backup_logically_air_gapped_vault aws_db_snapshot aws_db_snapshot_copy
        aws_db_cluster_snapshot aws_rds_cluster_snapshot_copy aws_docdb_cluster_snapshot aws_neptune_cluster_snapshot
        aws_redshift_cluster_snapshot aws_redshiftserverless_snapshot aws_memorydb_snapshot aws_ebs_snapshot
        aws_ebs_snapshot_copy aws_ebs_snapshot_import aws_fsx_backup aws_fsx_openzfs_snapshot
        aws_kinesisanalyticsv2_application_snapshot google_compute_snapshot azurerm_snapshot
        azurerm_recovery_services_vault azurerm_data_protection_backup_vault""",
    ),
    **each(
        "key material",
        """aws_kms_key aws_kms_external_key aws_kms_replica_key aws_kms_replica_external_key aws_kms_custom_key_store
        aws_cloudhsm_v2_cluster aws_paymentcryptography_key google_kms_crypto_key google_kms_crypto_key_version
        azurerm_key_vault azurerm_key_vault_key azurerm_key_vault_managed_hardware_security_module""",
    ),
    **each("signing key", "aws_acmpca_certificate_authority aws_route53_key_signing_key"),
    **each("secret values", "aws_secretsmanager_secret google_secret_manager_secret azurerm_key_vault_secret"),
    **each(
        "messages",
        """aws_sqs_queue aws_kinesis_stream aws_kinesis_video_stream aws_kinesis_firehose_delivery_stream aws_mq_broker
        aws_msk_cluster aws_msk_serverless_cluster aws_msk_topic aws_cloudwatch_event_archive google_pubsub_topic
        google_pubsub_subscription azurerm_servicebus_namespace azurerm_servicebus_queue azurerm_servicebus_topic
        azurerm_servicebus_subscription azurerm_eventhub azurerm_eventhub_namespace azurerm_storage_queue""",
    ),
    **each(
        "images and packages",
        """aws_ecr_repository aws_ecrpublic_repository aws_ami aws_ami_copy aws_ami_from_instance
        aws_codeartifact_domain aws_codeartifact_repository aws_sagemaker_model_package_group
        google_artifact_registry_repository google_compute_image azurerm_container_registry azurerm_image""",
    ),
    **each(
        "logs",
        """aws_cloudwatch_log_group aws_cloudwatch_log_stream aws_cloudtrail_event_data_store aws_securitylake_data_lake
        google_logging_project_bucket_config azurerm_log_analytics_workspace azurerm_application_insights""",
    ),
    **each(
        "DNS records",
        """aws_route53_zone aws_route53_delegation_set aws_route53domains_domain aws_lightsail_domain
        aws_service_discovery_private_dns_namespace aws_service_discovery_public_dns_namespace google_dns_managed_zone
        azurerm_dns_zone azurerm_private_dns_zone""",
    ),
    **each("users", "aws_cognito_user_pool aws_cognito_identity_pool aws_directory_service_directory"),
    **each(
        "resources",
        """aws_cloudformation_stack aws_cloudformation_stack_set
        aws_serverlessapplicationrepository_cloudformation_stack aws_servicecatalog_provisioned_product
        aws_organizations_account aws_organizations_organization google_project azurerm_resource_group
        kubernetes_namespace kubernetes_namespace_v1""",
    ),
}
MACHINES = words(
    """aws_instance aws_spot_instance_request google_compute_instance azurerm_linux_virtual_machine
    azurerm_windows_virtual_machine azurerm_virtual_machine"""
)
# These are usually made again from the source or from an image, so their loss does not always block.
REBUILT = {
    **dict.fromkeys(MACHINES, "local disks"),
    **each("value and history", "aws_ssm_parameter"),
    **each("content", "aws_s3_object aws_s3_bucket_object aws_dynamodb_table_item google_storage_bucket_object"),
    **each("content", "ansible_file"),
    **each("definition and partitions", "aws_glue_catalog_table"),
    **each("subscriptions", "aws_sns_topic"),
    **each("cached data", "aws_dax_cluster aws_fsx_file_cache"),
}
# These live inside another store, and are no separate loss when it goes too.
INSIDE = words(
    """aws_s3_object aws_s3_bucket_object aws_dynamodb_table_item aws_cloudwatch_log_stream aws_glue_catalog_table
    aws_keyspaces_table aws_timestreamwrite_table aws_msk_topic aws_route53_key_signing_key aws_s3vectors_index
    google_storage_bucket_object google_sql_database google_spanner_database google_bigquery_table google_bigtable_table
    azurerm_storage_container azurerm_storage_share azurerm_storage_queue azurerm_storage_table azurerm_key_vault_key
    azurerm_key_vault_secret azurerm_mssql_database azurerm_postgresql_flexible_server_database azurerm_sql_database
    azurerm_sql_managed_database azurerm_mysql_database azurerm_mariadb_database"""
)
PROTECTIONS = words(
    """deletion_protection deletion_protection_enabled enable_deletion_protection disable_api_termination
    termination_protection termination_protection_enabled delete_protection enable_drop_protection"""
)
FORCES = words("force_destroy force_delete delete_contents_on_destroy")


def holds(change: Change) -> str:
    return STORES.get(change.type) or REBUILT.get(change.type, "")


def loss_severity(change: Change) -> Severity:
    before = change.before or {}
    if is_set(before.get("replicate_source_db")):
        return Severity.MEDIUM
    if change.type in MACHINES:
        disks = ("root_block_device", "ebs_block_device")
        deleted = [value for disk in disks for _, value in find(before, f"{disk}.delete_on_termination")]
        # create_before_destroy says that the machine is meant to be replaced.
        spared = change.creates_first or (deleted and not any(map(is_set, deleted)))
        return Severity.MEDIUM if spared else Severity.HIGH
    lost_secret = before.get("type") == "SecureString" and change.after is None
    return Severity.HIGH if change.type in STORES or lost_secret else Severity.MEDIUM
