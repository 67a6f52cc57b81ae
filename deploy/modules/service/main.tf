data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}
data "aws_region" "this" {}

locals {
  redundant = var.tier == "high-availability"
  partition = data.aws_partition.this.partition
  account   = data.aws_caller_identity.this.account_id
  region    = data.aws_region.this.region
  arn       = "arn:${local.partition}:%s:${local.region}:${local.account}:%s"

  site = {
    partition    = local.partition
    account      = local.account
    region       = local.region
    arn          = local.arn
    cluster      = aws_ecs_cluster_capacity_providers.this.cluster_name
    vpc          = aws_vpc.this.id
    subnets      = local.task_subnets
    public       = !local.redundant
    architecture = var.architecture
    log_days     = var.log_days
  }

  default_sizes = {
    web      = { cpu = 256, memory = 1024 }
    chat     = { cpu = 512, memory = 1024 }
    code     = { cpu = 512, memory = 2048 }
    plan     = { cpu = 2048, memory = 8192, disk = 60 }
    apply    = { cpu = 1024, memory = 4096, disk = 60 }
    temporal = { cpu = 512, memory = 2048 }
  }

  sizes = { for name, size in local.default_sizes : name => merge(
    size,
    { tasks = local.redundant ? 2 : 1 },
    { for key, value in try(var.sizes[name], {}) : key => value if value != null },
  ) }
}

resource "aws_ecs_cluster" "this" {
  name = var.name

  setting {
    name  = "containerInsights"
    value = local.redundant ? "enabled" : "disabled"
  }
}

resource "aws_ecs_cluster_capacity_providers" "this" {
  cluster_name       = aws_ecs_cluster.this.name
  capacity_providers = ["FARGATE", "FARGATE_SPOT"]
}

resource "aws_service_discovery_private_dns_namespace" "this" {
  name = "${var.name}.internal"
  vpc  = aws_vpc.this.id
}
