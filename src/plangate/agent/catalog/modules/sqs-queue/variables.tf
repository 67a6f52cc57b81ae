variable "name" {
  description = "The queue's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,70}$", var.name))
    error_message = "Use up to 71 letters, digits, hyphens and underscores. The ending .fifo is added for you."
  }
}

variable "fifo" {
  description = "Deliver messages in order, exactly once."
  type        = bool
  default     = false
}

variable "content_based_deduplication" {
  description = "In a FIFO queue, drop a message whose body repeats a recent one."
  type        = bool
  default     = false
}

variable "retention_days" {
  description = "How many days to keep a message."
  type        = number
  default     = 4

  validation {
    condition     = var.retention_days >= 1 && var.retention_days <= 14
    error_message = "Use a number from 1 to 14."
  }
}

variable "visibility_timeout_seconds" {
  description = "How long a received message stays hidden from other consumers."
  type        = number
  default     = 30

  validation {
    condition     = var.visibility_timeout_seconds >= 0 && var.visibility_timeout_seconds <= 43200
    error_message = "Use a number from 0 to 43200."
  }
}

variable "delay_seconds" {
  description = "How long a new message waits before it can be received."
  type        = number
  default     = 0

  validation {
    condition     = var.delay_seconds >= 0 && var.delay_seconds <= 900
    error_message = "Use a number from 0 to 900."
  }
}

variable "dead_letter_queue" {
  description = "Add a second queue for messages that keep failing."
  type        = bool
  default     = false
}

variable "max_attempts" {
  description = "How often a message is received before it goes to the dead-letter queue."
  type        = number
  default     = 5

  validation {
    condition     = var.max_attempts >= 1 && var.max_attempts <= 1000
    error_message = "Use a number from 1 to 1000."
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
