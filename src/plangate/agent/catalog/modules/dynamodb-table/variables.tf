variable "name" {
  description = "The table's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9._-]{3,255}$", var.name))
    error_message = "Use 3 to 255 letters, digits, dots, hyphens and underscores."
  }
}

variable "partition_key" {
  description = "The attribute that is the partition key."
  type        = string
  default     = "id"
}

variable "partition_key_type" {
  description = "The partition key's type."
  type        = string
  default     = "string"

  validation {
    condition     = contains(["string", "number", "binary"], var.partition_key_type)
    error_message = "Use one of: string, number, binary."
  }
}

variable "sort_key" {
  description = "The attribute that is the sort key."
  type        = string
  default     = null
}

variable "sort_key_type" {
  description = "The sort key's type."
  type        = string
  default     = "string"

  validation {
    condition     = contains(["string", "number", "binary"], var.sort_key_type)
    error_message = "Use one of: string, number, binary."
  }
}

variable "ttl_attribute" {
  description = "The attribute that holds each item's expiry time."
  type        = string
  default     = null
}

variable "stream" {
  description = "Publish each change to a stream."
  type        = bool
  default     = false
}

variable "point_in_time_recovery" {
  description = "Keep continuous backups."
  type        = bool
  default     = true
}

variable "deletion_protection" {
  description = "Make AWS refuse to delete the table."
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
