# The standard tier, managing the account that it runs in.

provider "aws" {
  region = "us-east-1"
}

data "aws_caller_identity" "this" {}

module "target" {
  source = "../../modules/target"

  service      = { account = data.aws_caller_identity.this.account_id }
  write_policy = file("${path.module}/write-policy.json")
}

module "plangate" {
  source = "../../modules/service"

  image    = "${data.aws_caller_identity.this.account_id}.dkr.ecr.us-east-1.amazonaws.com/plangate:0.1.0"
  settings = file("${path.module}/plangate-service.toml")
  model    = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
  zones    = ["us-east-1a", "us-east-1b"]
  targets  = { default = module.target.roles }
  chat     = ["slack"]
  spot     = true
}

output "plangate" {
  description = "Its address, the secrets to fill in, and each role's task."
  value       = module.plangate
}
