# Saved plans, holds and the audit log. The service needs file locks and hard links there, which a bucket lacks.

locals {
  store_folder = "/mnt/store"
  storekeepers = toset(["plan", "apply"])
  store_roles  = [for role in local.storekeepers : module.role[role].role_arn]
}

resource "aws_efs_file_system" "store" {
  encrypted       = true
  throughput_mode = "elastic"
  tags            = { Name = "${var.name}-store" }
}

resource "aws_efs_backup_policy" "store" {
  file_system_id = aws_efs_file_system.store.id

  backup_policy {
    status = "ENABLED"
  }
}

resource "aws_efs_access_point" "store" {
  file_system_id = aws_efs_file_system.store.id

  posix_user {
    uid = local.user
    gid = local.user
  }

  root_directory {
    path = "/store"

    creation_info {
      owner_uid   = local.user
      owner_gid   = local.user
      permissions = "700"
    }
  }

  depends_on = [aws_efs_mount_target.store]
}

resource "aws_efs_file_system_policy" "store" {
  file_system_id = aws_efs_file_system.store.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "PlanAndApply"
        Effect    = "Allow"
        Principal = { AWS = local.store_roles }
        Action    = ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite"]
        Resource  = "*"
      },
      {
        Sid       = "NobodyElse"
        Effect    = "Deny"
        Principal = { AWS = "*" }
        Action    = ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite", "elasticfilesystem:ClientRootAccess"]
        Resource  = "*"
        Condition = { ArnNotEquals = { "aws:PrincipalArn" = local.store_roles } }
      },
      {
        Sid       = "OnlyOverTls"
        Effect    = "Deny"
        Principal = { AWS = "*" }
        Action    = ["elasticfilesystem:ClientMount", "elasticfilesystem:ClientWrite", "elasticfilesystem:ClientRootAccess"]
        Resource  = "*"
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      },
    ]
  })
}

resource "aws_security_group" "store" {
  name        = "${var.name}-store"
  description = "The store of ${var.name}"
  vpc_id      = aws_vpc.this.id
}

resource "aws_vpc_security_group_ingress_rule" "store" {
  for_each = local.storekeepers

  security_group_id            = aws_security_group.store.id
  description                  = "NFS from ${each.key}"
  referenced_security_group_id = module.role[each.key].security_group
  ip_protocol                  = "tcp"
  from_port                    = 2049
  to_port                      = 2049
}

resource "aws_efs_mount_target" "store" {
  for_each = toset(local.task_zones)

  file_system_id  = aws_efs_file_system.store.id
  subnet_id       = aws_subnet.private[each.key].id
  security_groups = [aws_security_group.store.id]
}
