variable "name" {
  description = "The function's name. Its code is the stack's folder functions/NAME."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,56}$", var.name))
    error_message = "Use up to 57 letters, digits, hyphens and underscores."
  }
}

variable "runtime" {
  description = "The language and its version."
  type        = string
  default     = "python3.13"

  validation {
    condition     = contains(["python3.11", "python3.12", "python3.13", "python3.14", "nodejs20.x", "nodejs22.x", "nodejs24.x"], var.runtime)
    error_message = "Use one of: python3.11, python3.12, python3.13, python3.14, nodejs20.x, nodejs22.x, nodejs24.x."
  }
}

variable "architecture" {
  description = "The processor."
  type        = string
  default     = "x86_64"

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "Use one of: x86_64, arm64."
  }
}

variable "memory_mb" {
  description = "The memory in MB."
  type        = number
  default     = 128

  validation {
    condition     = var.memory_mb >= 128 && var.memory_mb <= 10240
    error_message = "Use a number from 128 to 10240."
  }
}

variable "timeout_seconds" {
  description = "The longest that one call may run."
  type        = number
  default     = 30

  validation {
    condition     = var.timeout_seconds >= 1 && var.timeout_seconds <= 900
    error_message = "Use a number from 1 to 900."
  }
}

variable "log_retention_days" {
  description = "How many days to keep the function's logs."
  type        = number
  default     = 90

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_retention_days)
    error_message = "Use one of: 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653."
  }
}

variable "region" {
  description = "The region, if it is not the provider's."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for every resource."
  type        = map(string)
  default     = {}
}
