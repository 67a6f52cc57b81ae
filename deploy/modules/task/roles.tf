# ARNs are spelt from names, so that the first plan already shows every policy in full.

locals {
  role_arn = "arn:${var.site.partition}:iam::${var.site.account}:role/%s"

  trust = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Condition = { StringEquals = { "aws:SourceAccount" = var.site.account } }
    }]
  })

  repositories = distinct([
    for image in regexall("(?m)^(\\d{12})\\.dkr\\.ecr\\.([\\w-]+)\\.[^/]+/([^:@\\n]+)", join("\n", [for each in var.containers : each.image])) :
    "arn:${var.site.partition}:ecr:${image[1]}:${image[0]}:repository/${image[2]}"
  ])

  starting = [
    {
      Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = [format(var.site.arn, "logs", "log-group:${aws_cloudwatch_log_group.this.name}:*")]
    },
    {
      Action   = ["secretsmanager:GetSecretValue"]
      Resource = [for name in var.secrets : format(var.site.arn, "secretsmanager", "secret:${name}-??????")]
    },
    {
      Action   = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
      Resource = local.repositories
    },
    {
      Action   = ["ecr:GetAuthorizationToken"]
      Resource = length(local.repositories) > 0 ? ["*"] : []
    },
  ]
}

# ECS starts a task as this role. The task never holds it.
resource "aws_iam_role" "execution" {
  name               = "${var.name}-execution"
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "execution" {
  name = "start"
  role = aws_iam_role.execution.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for each in local.starting : merge(each, { Effect = "Allow" }) if length(each.Resource) > 0]
  })
}

resource "aws_iam_role" "task" {
  name               = var.name
  assume_role_policy = local.trust
}

resource "aws_iam_role_policy" "task" {
  count = length(var.statements) > 0 ? 1 : 0

  name   = "work"
  role   = aws_iam_role.task.name
  policy = jsonencode({ Version = "2012-10-17", Statement = var.statements })
}
