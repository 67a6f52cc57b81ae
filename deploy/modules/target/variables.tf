variable "service" {
  description = "The account that the service runs in, and its `name` there."
  type        = object({ account = string, name = optional(string, "plangate") })

  validation {
    condition     = can(regex("^\\d{12} [a-z0-9-]+$", "${var.service.account} ${var.service.name}"))
    error_message = "The account is twelve digits, and the name has only lower-case letters, digits and hyphens."
  }
}

variable "write_policy" {
  description = "What an apply may change, as a policy's JSON. It must cover the state and its lock."
  type        = string
}

variable "read_policy" {
  description = "What a plan may read beyond ReadOnlyAccess, such as the key of the state, as a policy's JSON."
  type        = string
  default     = null
}
