variable "name" {
  description = "The repository's name."
  type        = string

  validation {
    condition     = can(regex("^[a-z][a-z0-9._/-]{1,255}$", var.name))
    error_message = "Use lower-case letters, digits, dots, slashes, hyphens and underscores, starting with a letter."
  }
}

variable "immutable_tags" {
  description = "Refuse to overwrite an image's tag."
  type        = bool
  default     = true
}

variable "scan_on_push" {
  description = "Scan each image for vulnerabilities."
  type        = bool
  default     = true
}

variable "keep_images" {
  description = "Keep only this many of the newest images."
  type        = number
  default     = null

  validation {
    condition     = var.keep_images == null ? true : var.keep_images >= 1 && var.keep_images <= 10000
    error_message = "Use a number from 1 to 10000."
  }
}

variable "force_delete" {
  description = "Let Terraform delete the repository while it still holds images."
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
