variable "name" {
  description = "The key's alias."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9/_-]{1,250}$", var.name))
    error_message = "Use letters, digits, slashes, hyphens and underscores."
  }
}

variable "rotation" {
  description = "Rotate the key's material automatically."
  type        = bool
  default     = true
}

variable "rotation_days" {
  description = "Days between rotations. By default, a year."
  type        = number
  default     = null

  validation {
    condition     = var.rotation_days == null ? true : var.rotation_days >= 90 && var.rotation_days <= 2560
    error_message = "Use a number from 90 to 2560."
  }
}

variable "deletion_window_days" {
  description = "How many days a deleted key can still be recovered."
  type        = number
  default     = 30

  validation {
    condition     = var.deletion_window_days >= 7 && var.deletion_window_days <= 30
    error_message = "Use a number from 7 to 30."
  }
}

variable "multi_region" {
  description = "Allow replicas of the key in other regions."
  type        = bool
  default     = false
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
