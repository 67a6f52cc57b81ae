variable "name" {
  description = "The secret's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9/_+=.@-]{1,512}$", var.name))
    error_message = "Use letters, digits and the characters /_+=.@-"
  }
}

variable "recovery_window_days" {
  description = "How many days a deleted secret can still be recovered."
  type        = number
  default     = 30

  validation {
    condition     = var.recovery_window_days >= 7 && var.recovery_window_days <= 30
    error_message = "Use a number from 7 to 30."
  }
}

variable "kms_key_id" {
  description = "A key of your own. The account's aws/secretsmanager key is used otherwise."
  type        = string
  default     = null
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
