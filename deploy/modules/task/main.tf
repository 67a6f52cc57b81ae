# One Fargate service, with an identity, a log and a firewall that it shares with no other.

locals {
  containers = [for container in var.containers : merge(container, {
    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = aws_cloudwatch_log_group.this.name
        awslogs-region        = var.site.region
        awslogs-stream-prefix = "task"
      }
    }
  })]
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/ecs/${var.name}"
  retention_in_days = var.site.log_days
}

resource "aws_security_group" "this" {
  name        = var.name
  description = "The tasks of ${var.name}"
  vpc_id      = var.site.vpc
}

resource "aws_vpc_security_group_egress_rule" "anywhere" {
  security_group_id = aws_security_group.this.id
  description       = "Forges, registries and whatever a provider manages"
  ip_protocol       = "-1"
  cidr_ipv4         = "0.0.0.0/0"
}

resource "aws_ecs_task_definition" "this" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = var.size.cpu
  memory                   = var.size.memory
  task_role_arn            = format(local.role_arn, aws_iam_role.task.name)
  execution_role_arn       = format(local.role_arn, aws_iam_role.execution.name)
  container_definitions    = jsonencode(local.containers)

  runtime_platform {
    operating_system_family = "LINUX"
    cpu_architecture        = var.site.architecture
  }

  dynamic "ephemeral_storage" {
    for_each = var.size.disk[*]

    content {
      size_in_gib = ephemeral_storage.value
    }
  }

  dynamic "volume" {
    for_each = var.store[*]

    content {
      name = "store"

      efs_volume_configuration {
        file_system_id     = volume.value.file_system
        transit_encryption = "ENABLED"

        authorization_config {
          access_point_id = volume.value.access_point
          iam             = "ENABLED"
        }
      }
    }
  }
}

resource "aws_ecs_service" "this" {
  name                   = var.name
  cluster                = var.site.cluster
  task_definition        = aws_ecs_task_definition.this.arn
  desired_count          = var.size.tasks
  enable_execute_command = false
  propagate_tags         = "TASK_DEFINITION"
  force_new_deployment   = true # a move to or from Spot is refused without it

  # An old task stops only once its successor is healthy. There is no circuit breaker, which would give up on a first
  # deployment before its secrets have been filled in.
  deployment_minimum_healthy_percent = 100
  deployment_maximum_percent         = 200
  health_check_grace_period_seconds  = var.load_balancer == null ? null : 300

  capacity_provider_strategy {
    capacity_provider = var.spot ? "FARGATE_SPOT" : "FARGATE"
    weight            = 1
  }

  network_configuration {
    subnets          = var.site.subnets
    security_groups  = [aws_security_group.this.id]
    assign_public_ip = var.site.public
  }

  dynamic "service_registries" {
    for_each = var.registry[*]

    content {
      registry_arn = service_registries.value.arn
      port         = service_registries.value.port
    }
  }

  dynamic "load_balancer" {
    for_each = var.load_balancer[*]

    content {
      target_group_arn = load_balancer.value.target_group
      container_name   = load_balancer.value.container
      container_port   = load_balancer.value.port
    }
  }

  depends_on = [aws_iam_role_policy.execution, aws_iam_role_policy.task]
}
