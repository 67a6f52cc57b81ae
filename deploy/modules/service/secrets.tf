# One secret for each variable. No value passes through a plan or the state: it is written only, or left to the operator.

locals {
  forge_parts = var.forge_login == "app" ? ["APP_ID", "APP_KEY"] : ["TOKEN"]

  platforms = {
    slack = {
      web  = ["PLANGATE_SLACK_SIGNING_SECRET"]
      chat = ["PLANGATE_SLACK_BOT_TOKEN"]
    }
    slack-socket = {
      chat = ["PLANGATE_SLACK_BOT_TOKEN", "PLANGATE_SLACK_APP_TOKEN"]
    }
    lark = {
      web  = ["PLANGATE_LARK_ENCRYPT_KEY", "PLANGATE_LARK_VERIFICATION_TOKEN"]
      chat = ["PLANGATE_LARK_APP_ID", "PLANGATE_LARK_APP_SECRET"]
    }
  }

  secrets_of = { for role in local.roles : role => sort(distinct(flatten([
    role == "web" ? ["PLANGATE_WEBHOOK_SECRET", "PLANGATE_ASK_TOKEN"] : ["PLANGATE_RECORD_KEY"],
    [for part in local.forge_parts : "PLANGATE_${upper(role)}_${part}" if role != "web"],
    [for platform in var.chat : try(local.platforms[platform][role], [])],
    [for key in ["all", role] : try(var.secrets[key], [])],
  ]))) }

  generated = toset(concat(
    ["PLANGATE_RECORD_KEY", "PLANGATE_WEBHOOK_SECRET", "PLANGATE_ASK_TOKEN"],
    local.makes_temporal ? ["POSTGRES_PWD"] : [],
  ))
}

resource "aws_secretsmanager_secret" "this" {
  for_each = setunion(local.generated, flatten(values(local.secrets_of)))

  name = "${var.name}/${each.key}"
}

ephemeral "aws_secretsmanager_random_password" "generated" {
  for_each = local.generated

  password_length     = 48
  exclude_punctuation = true
}

resource "aws_secretsmanager_secret_version" "generated" {
  for_each = local.generated

  secret_id                = aws_secretsmanager_secret.this[each.key].arn
  secret_string_wo         = ephemeral.aws_secretsmanager_random_password.generated[each.key].random_password
  secret_string_wo_version = 1
}
