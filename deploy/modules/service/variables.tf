variable "name" {
  description = "Begins the name of everything that is made."
  type        = string
  default     = "plangate"

  validation {
    condition     = can(regex("^[a-z](-?[a-z0-9])*$", var.name)) && length(var.name) <= 24
    error_message = "Use up to 24 lower-case letters, digits and single hyphens, beginning with a letter."
  }
}

variable "tier" {
  description = "standard or high-availability."
  type        = string
  default     = "standard"

  validation {
    condition     = contains(["standard", "high-availability"], var.tier)
    error_message = "The tier is standard or high-availability."
  }
}

variable "image" {
  description = "The image that the Dockerfile builds, in ECR or a public registry."
  type        = string
}

variable "architecture" {
  description = "What the image was built for: X86_64 or ARM64."
  type        = string
  default     = "X86_64"
}

variable "settings" {
  description = "The text of plangate-service.toml. The module sets listen, health, temporal and store."
  type        = string
}

variable "model" {
  description = "The id on Bedrock of a model, or of a cross-region inference profile."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9-]+(\\.[a-z0-9:-]+)+$", var.model))
    error_message = "Give an id such as us.anthropic.claude-sonnet-4-5-20250929-v1:0, with no `bedrock:` or ARN before it."
  }
}

variable "targets" {
  description = "The roles of each target account, by the profile that stacks name. `default` serves those that name none."
  type        = map(object({ read_role_arn = string, write_role_arn = string }))

  validation {
    condition     = contains(keys(var.targets), "default")
    error_message = "One target must be named default."
  }

  validation {
    condition     = alltrue([for target in var.targets : can(regex("^(arn:[\\w-]+:iam::\\d{12}:role/[\\w+=,.@/-]+ ){2}$", "${target.read_role_arn} ${target.write_role_arn} "))])
    error_message = "Write each role as arn:aws:iam::ACCOUNT:role/NAME, with no wildcard."
  }

  validation {
    condition     = length(setintersection(values(var.targets)[*].read_role_arn, values(var.targets)[*].write_role_arn)) == 0
    error_message = "A write role is also given as a read role, so a plan could change things. Give two different roles."
  }
}

variable "zones" {
  description = "Two availability zones. The standard tier runs in the first, and RDS insists on a subnet in another."
  type        = list(string)

  validation {
    condition     = length(var.zones) == 2 && length(distinct(var.zones)) == 2
    error_message = "Name two different zones."
  }
}

variable "cidr" {
  description = "The VPC's range, of /20 or wider."
  type        = string
  default     = "10.87.0.0/20"
}

variable "domain" {
  description = "The service's host name, and the public Route 53 zone that holds it."
  type        = object({ name = string, zone_id = string })
  default     = null

  validation {
    condition     = (var.domain != null) == (var.tier == "high-availability")
    error_message = "The high-availability tier needs a domain. The standard tier takes none: API Gateway gives its address."
  }
}

variable "forge_login" {
  description = "How the roles sign in to the forge: app (GitHub Apps) or token."
  type        = string
  default     = "app"

  validation {
    condition     = contains(["app", "token"], var.forge_login)
    error_message = "The login is app or token."
  }
}

variable "chat" {
  description = "Any of slack, slack-socket and lark. With none, the chat role does not run."
  type        = set(string)
  default     = []

  validation {
    condition     = length(setsubtract(var.chat, ["slack", "slack-socket", "lark"])) == 0
    error_message = "The platforms are slack, slack-socket and lark."
  }
}

variable "environment" {
  description = "More variables, by role or for `all`. They are stored in the clear."
  type        = map(map(string))
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.environment), ["all", "web", "chat", "code", "plan", "apply"])) == 0
    error_message = "The keys are all, web, chat, code, plan and apply."
  }
}

variable "secrets" {
  description = "The names of more secret variables, by role or for `all`. Each gets an empty secret."
  type        = map(set(string))
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.secrets), ["all", "web", "chat", "code", "plan", "apply"])) == 0
    error_message = "The keys are all, web, chat, code, plan and apply."
  }

  validation {
    condition = alltrue(flatten([for role, names in var.secrets : [
      for name in names : contains(["", upper(role)], try(regex("^PLANGATE_(WEB|CHAT|CODE|PLAN|APPLY)_", name)[0], ""))
    ]]))
    error_message = "A variable that begins with PLANGATE_<ROLE>_ may go to that role only."
  }
}

variable "sizes" {
  description = "Other sizes, by role or for `temporal`: the number of tasks, CPU units, and memory in MiB."
  type        = map(object({ tasks = optional(number), cpu = optional(number), memory = optional(number) }))
  default     = {}

  validation {
    condition     = length(setsubtract(keys(var.sizes), ["temporal", "web", "chat", "code", "plan", "apply"])) == 0
    error_message = "The keys are temporal, web, chat, code, plan and apply."
  }
}

variable "spot" {
  description = "Runs chat, code and plan on Fargate Spot, since their steps can be repeated. Never apply."
  type        = bool
  default     = false
}

variable "temporal_address" {
  description = "HOST:PORT of a Temporal that you have. Then neither a server nor a database is made."
  type        = string
  default     = null

  validation {
    condition     = var.temporal_address == null || can(regex("^[\\w.-]+:\\d{1,5}$", var.temporal_address))
    error_message = "Write it as HOST:PORT."
  }
}

variable "temporal" {
  description = "The Temporal that is made otherwise. Both images must be of one version."
  type = object({
    server_image   = optional(string, "temporalio/server:1.30.1")
    tools_image    = optional(string, "temporalio/admin-tools:1.30.1")
    database_class = optional(string, "db.t4g.small")
  })
  default = {}
}

variable "log_days" {
  description = "How long logs are kept."
  type        = number
  default     = 90
}
