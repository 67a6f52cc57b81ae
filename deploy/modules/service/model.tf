locals {
  thinkers   = setintersection(local.roles, ["chat", "code"])
  base_model = replace(var.model, "/^(us|us-gov|eu|apac|jp|au|ca|global)\\./", "")
  profiles   = format(local.arn, "bedrock", "application-inference-profile/*")

  # A role calls the model through the profile that bears its tag, and in no other way.
  model_statements = { for role in local.thinkers : role => [
    {
      Effect    = "Allow"
      Action    = ["bedrock:InvokeModel"]
      Resource  = [local.profiles]
      Condition = { StringEquals = { "aws:ResourceTag/plangate-role" = "${var.name}-${role}" } }
    },
    {
      Effect    = "Allow"
      Action    = ["bedrock:InvokeModel"]
      Resource  = ["arn:${local.partition}:bedrock:*::foundation-model/${local.base_model}"]
      Condition = { ArnLike = { "bedrock:InferenceProfileArn" = local.profiles } }
    },
  ] }
}

resource "aws_bedrock_inference_profile" "this" {
  for_each = local.thinkers

  name = "${var.name}-${each.key}"
  tags = { plangate-role = "${var.name}-${each.key}" }

  model_source {
    copy_from = (
      local.base_model == var.model
      ? "arn:${local.partition}:bedrock:${local.region}::foundation-model/${var.model}"
      : format(local.arn, "bedrock", "inference-profile/${var.model}")
    )
  }
}
