variable "name" {
  description = "The bucket's name. The account's id is added to it."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9][a-z0-9.-]{0,49}$", var.name))
    error_message = "Use up to 50 lower-case letters, digits, dots and hyphens."
  }
}

variable "versioning" {
  description = "Keep earlier versions of each object."
  type        = bool
  default     = true
}

variable "kms_encryption" {
  description = "Encrypt with the account's aws/s3 KMS key instead of S3's own keys."
  type        = bool
  default     = false
}

variable "expire_after_days" {
  description = "Delete objects after this many days, and their earlier versions after as many again."
  type        = number
  default     = null

  validation {
    condition     = var.expire_after_days == null ? true : var.expire_after_days >= 1 && var.expire_after_days <= 36500
    error_message = "Use a number from 1 to 36500."
  }
}

variable "force_destroy" {
  description = "Let Terraform delete the bucket while it still holds objects."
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
