resource "aws_db_subnet_group" "temporal" {
  count = local.temporals

  name       = "${var.name}-temporal"
  subnet_ids = [for subnet in aws_subnet.private : subnet.id]
}

resource "aws_security_group" "database" {
  count = local.temporals

  name        = "${var.name}-database"
  description = "The database of ${var.name}"
  vpc_id      = aws_vpc.this.id
}

resource "aws_vpc_security_group_ingress_rule" "database" {
  count = local.temporals

  security_group_id            = aws_security_group.database[0].id
  description                  = "PostgreSQL from Temporal"
  referenced_security_group_id = module.temporal[0].security_group
  ip_protocol                  = "tcp"
  from_port                    = 5432
  to_port                      = 5432
}

# Read back from the secret, so that both agree even if an apply stops between them. A password that RDS manages would
# change every week, while Temporal reads it once.
ephemeral "aws_secretsmanager_secret_version" "database" {
  count = local.temporals

  secret_id = aws_secretsmanager_secret_version.generated["POSTGRES_PWD"].secret_id
}

resource "aws_db_instance" "temporal" {
  count = local.temporals

  identifier            = "${var.name}-temporal"
  engine                = "postgres"
  engine_version        = "16" # which refuses a connection without TLS by default
  instance_class        = var.temporal.database_class
  storage_type          = "gp3"
  allocated_storage     = 20
  max_allocated_storage = 200
  storage_encrypted     = true

  username            = "temporal"
  password_wo         = ephemeral.aws_secretsmanager_secret_version.database[0].secret_string
  password_wo_version = 1

  multi_az               = local.redundant
  availability_zone      = local.redundant ? null : var.zones[0]
  db_subnet_group_name   = aws_db_subnet_group.temporal[0].name
  vpc_security_group_ids = [aws_security_group.database[0].id]
  publicly_accessible    = false

  backup_retention_period   = 7
  copy_tags_to_snapshot     = true
  deletion_protection       = true
  final_snapshot_identifier = "${var.name}-temporal-final"
}
