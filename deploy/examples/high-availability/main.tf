# The high-availability tier. It manages its own account, and another in which modules/target has been applied.

provider "aws" {
  region = "us-east-1"
}

variable "zone_id" {
  description = "The public Route 53 zone of example.com."
  type        = string
  default     = "Z0123456789EXAMPLE"
}

data "aws_caller_identity" "this" {}

module "target" {
  source = "../../modules/target"

  service      = { account = data.aws_caller_identity.this.account_id }
  write_policy = file("${path.module}/write-policy.json")
}

module "plangate" {
  source = "../../modules/service"

  tier     = "high-availability"
  domain   = { name = "plangate.example.com", zone_id = var.zone_id }
  image    = "${data.aws_caller_identity.this.account_id}.dkr.ecr.us-east-1.amazonaws.com/plangate:0.1.0"
  settings = file("${path.module}/plangate-service.toml")
  model    = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
  zones    = ["us-east-1a", "us-east-1b"]
  chat     = ["slack-socket", "lark"]

  targets = {
    default = module.target.roles
    production = {
      read_role_arn  = "arn:aws:iam::111122223333:role/plangate-read"
      write_role_arn = "arn:aws:iam::111122223333:role/plangate-write"
    }
  }

  # Another provider's tokens: one that reads, and one that writes.
  secrets = {
    plan  = ["PLANGATE_PLAN_ENV_CLOUDFLARE_API_TOKEN"]
    apply = ["PLANGATE_APPLY_ENV_CLOUDFLARE_API_TOKEN"]
  }
}

output "plangate" {
  description = "Its address, the secrets to fill in, and each role's task."
  value       = module.plangate
}
