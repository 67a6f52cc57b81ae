variable "name" {
  description = "The group's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,254}$", var.name))
    error_message = "Use up to 255 letters, digits, hyphens and underscores."
  }
}

variable "ports" {
  description = "The ports that accept connections."
  type        = list(number)
  default     = []
}

variable "protocol" {
  description = "The ports' protocol."
  type        = string
  default     = "tcp"

  validation {
    condition     = contains(["tcp", "udp"], var.protocol)
    error_message = "Use one of: tcp, udp."
  }
}

variable "cidr_blocks" {
  description = "Where connections may come from. By default, only the VPC."
  type        = list(string)
  default     = []
}

variable "egress_anywhere" {
  description = "Allow outbound connections to any address, not only within the VPC."
  type        = bool
  default     = false
}

variable "vpc_id" {
  description = "The VPC. By default, the region's default VPC."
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
