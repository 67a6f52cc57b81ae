# The two roles of an account that the service manages. Each trusts one of the service's roles, and nothing else.

data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}

locals {
  partition = data.aws_partition.this.partition
  here      = "arn:${local.partition}:iam::${data.aws_caller_identity.this.account_id}"
  there     = "arn:${local.partition}:iam::${var.service.account}"
  holders   = { read = "plan", write = "apply" }
  arns      = { for kind, role in aws_iam_role.this : kind => "${local.here}:role/${role.name}" }
  granted   = { for kind, policy in { read = var.read_policy, write = var.write_policy } : kind => policy if policy != null }

  service_roles = flatten([
    for role in ["web", "chat", "code", "plan", "apply", "temporal"] :
    [for suffix in ["", "-execution"] : "${local.there}:role/${var.service.name}-${role}${suffix}"]
  ])
}

resource "aws_iam_role" "this" {
  for_each = local.holders

  name = "${var.service.name}-${each.key}"

  # By a condition, since a principal would have to exist already.
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { AWS = "${local.there}:root" }
      Condition = { ArnEquals = { "aws:PrincipalArn" = "${local.there}:role/${var.service.name}-${each.value}" } }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "read_only" {
  for_each = local.holders

  role       = aws_iam_role.this[each.key].name
  policy_arn = "arn:${local.partition}:iam::aws:policy/ReadOnlyAccess"
}

resource "aws_iam_role_policy" "granted" {
  for_each = toset(var.read_policy == null ? ["write"] : ["read", "write"])

  name   = "granted"
  role   = aws_iam_role.this[each.key].name
  policy = local.granted[each.key]
}

# Whatever they are granted, neither role touches these two roles or the service, which may be in the same account.
resource "aws_iam_role_policy" "fence" {
  for_each = local.holders

  name = "fence"
  role = aws_iam_role.this[each.key].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Deny"
        NotAction = ["iam:Get*", "iam:List*"]
        Resource  = concat(values(local.arns), local.service_roles)
      },
      {
        Effect   = "Deny"
        Action   = ["secretsmanager:*"]
        Resource = ["arn:${local.partition}:secretsmanager:*:${var.service.account}:secret:${var.service.name}/*"]
      },
      {
        Effect    = "Deny"
        NotAction = ["ecs:Describe*", "ecs:List*"]
        Resource = [
          for each in ["cluster/%s", "service/%s/*", "task/%s/*"] :
          "arn:${local.partition}:ecs:*:${var.service.account}:${format(each, var.service.name)}"
        ]
      },
    ]
  })
}
