provider "aws" {
  default_tags {
    tags = { Owner = "platform" }
  }
}

variable "env" {}

locals {
  tags = { Env = var.env }
}

resource "aws_kms_key" "main" {}

module "app" {
  source = "../../modules/app"
  tags   = local.tags
  key    = aws_kms_key.main.arn
}

resource "aws_ssm_parameter" "where" {
  name  = "logs-bucket"
  type  = "String"
  value = module.app.bucket
}
