variable "name" {
  description = "The topic's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,250}$", var.name))
    error_message = "Use up to 251 letters, digits, hyphens and underscores. The ending .fifo is added for you."
  }
}

variable "fifo" {
  description = "Deliver messages in order, exactly once."
  type        = bool
  default     = false
}

variable "emails" {
  description = "Addresses to subscribe. Each must confirm."
  type        = list(string)
  default     = []
}

variable "kms_key_id" {
  description = "The key that encrypts messages. AWS services such as CloudWatch can publish only with a key of your own that allows them."
  type        = string
  default     = "alias/aws/sns"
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
