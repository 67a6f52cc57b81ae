locals {
  makes_temporal   = var.temporal_address == null
  temporals        = local.makes_temporal ? 1 : 0
  temporal_port    = 7233
  temporal_address = coalesce(var.temporal_address, "temporal.${aws_service_discovery_private_dns_namespace.this.name}:${local.temporal_port}")
  namespace        = try(regex("(?m)^\\W*temporal_namespace\\s*=\\s*[\"']([^\"']+)", replace(var.settings, "/(?m)^\\W*#.*$/", ""))[0], "default")

  # Each of these leaves alone what is there already, so they run at every start, and bring an upgrade's schema with them.
  schema_script = <<-SH
    for pair in temporal:temporal temporal_visibility:visibility; do
      export SQL_DATABASE="$${pair%:*}"
      temporal-sql-tool create-database
      temporal-sql-tool setup-schema --version 0.0
      temporal-sql-tool update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned"
    done
  SH

  namespace_script = <<-SH
    until temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE"; do
      temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 72h || sleep 3
    done
  SH
}

resource "aws_service_discovery_service" "temporal" {
  count = local.temporals

  name = "temporal"

  dns_config {
    namespace_id = aws_service_discovery_private_dns_namespace.this.id

    dns_records {
      type = "A"
      ttl  = 10
    }
  }

  health_check_custom_config {
    failure_threshold = 1 # deprecated, but the provider drops an empty block
  }
}

module "temporal" {
  source = "../task"
  count  = local.temporals

  name     = "${var.name}-temporal"
  site     = local.site
  size     = local.sizes.temporal
  secrets  = [aws_secretsmanager_secret.this["POSTGRES_PWD"].name]
  registry = { arn = aws_service_discovery_service.temporal[0].arn }

  containers = [
    {
      name      = "schema"
      image     = var.temporal.tools_image
      essential = false
      command   = ["sh", "-ec", local.schema_script]
      secrets   = [{ name = "SQL_PASSWORD", valueFrom = aws_secretsmanager_secret.this["POSTGRES_PWD"].arn }]
      environment = [for name, value in {
        SQL_PLUGIN                        = "postgres12"
        SQL_HOST                          = aws_db_instance.temporal[0].address
        SQL_PORT                          = "5432"
        SQL_USER                          = aws_db_instance.temporal[0].username
        SQL_TLS                           = "true"
        SQL_TLS_DISABLE_HOST_VERIFICATION = "true" # the images lack RDS's authority
      } : { name = name, value = value }]
    },
    {
      name      = "server"
      image     = var.temporal.server_image
      essential = true
      # The server insists on a file of dynamic settings, and its image has none.
      command     = ["sh", "-ec", "touch \"$DYNAMIC_CONFIG_FILE_PATH\"; exec /etc/temporal/entrypoint.sh"]
      dependsOn   = [{ containerName = "schema", condition = "SUCCESS" }]
      stopTimeout = 60
      secrets     = [{ name = "POSTGRES_PWD", valueFrom = aws_secretsmanager_secret.this["POSTGRES_PWD"].arn }]
      environment = [for name, value in {
        DB                       = "postgres12"
        POSTGRES_SEEDS           = aws_db_instance.temporal[0].address
        POSTGRES_USER            = aws_db_instance.temporal[0].username
        SQL_TLS_ENABLED          = "true"
        SQL_MAX_CONNS            = "8" # for each of four services in each task, against a small database's limit
        SQL_MAX_IDLE_CONNS       = "8"
        SQL_VIS_MAX_CONNS        = "2"
        SQL_VIS_MAX_IDLE_CONNS   = "2"
        NUM_HISTORY_SHARDS       = "16" # can never be changed
        BIND_ON_IP               = "0.0.0.0"
        DYNAMIC_CONFIG_FILE_PATH = "/tmp/dynamic.yaml"
      } : { name = name, value = value }]
      healthCheck = {
        command     = ["CMD", "nc", "-z", "127.0.0.1", tostring(local.temporal_port)]
        interval    = 10
        timeout     = 5
        retries     = 6
        startPeriod = 120
      }
    },
    {
      name      = "namespace"
      image     = var.temporal.tools_image
      essential = false
      command   = ["sh", "-ec", local.namespace_script]
      dependsOn = [{ containerName = "server", condition = "START" }]
      environment = [
        { name = "TEMPORAL_ADDRESS", value = "127.0.0.1:${local.temporal_port}" },
        { name = "TEMPORAL_NAMESPACE", value = local.namespace },
      ]
    },
  ]
}

resource "aws_vpc_security_group_ingress_rule" "temporal" {
  for_each = toset([for role in local.roles : role if local.makes_temporal])

  security_group_id            = module.temporal[0].security_group
  description                  = "Temporal from ${each.key}"
  referenced_security_group_id = module.role[each.key].security_group
  ip_protocol                  = "tcp"
  from_port                    = local.temporal_port
  to_port                      = local.temporal_port
}

resource "aws_vpc_security_group_ingress_rule" "temporal_peers" {
  count = local.temporals

  security_group_id            = module.temporal[0].security_group
  description                  = "Membership and calls between the servers"
  referenced_security_group_id = module.temporal[0].security_group
  ip_protocol                  = "tcp"
  from_port                    = 6933
  to_port                      = 7243
}
