variable "name" {
  description = "The role's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9+=,.@_-]{1,64}$", var.name))
    error_message = "Use up to 64 letters, digits and the characters +=,.@_-"
  }
}

variable "service" {
  description = "The AWS service that may assume the role. By default, whoever this account's own policies allow."
  type        = string
  default     = null

  validation {
    condition     = var.service == null ? true : contains(["apigateway", "codebuild", "codepipeline", "ec2", "ecs-tasks", "eks", "events", "firehose", "glue", "lambda", "sagemaker", "scheduler", "states"], var.service)
    error_message = "Use one of: apigateway, codebuild, codepipeline, ec2, ecs-tasks, eks, events, firehose, glue, lambda, sagemaker, scheduler, states."
  }
}

variable "managed_policies" {
  description = "AWS's own policies to attach, such as AmazonS3ReadOnlyAccess. By default the role may do nothing."
  type        = list(string)
  default     = []
}

variable "tags" {
  description = "Tags for every resource."
  type        = map(string)
  default     = {}
}
