variable "name" {
  description = "The VPC's Name tag."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$", var.name))
    error_message = "Use up to 128 letters, digits, hyphens and underscores."
  }
}

variable "cidr_block" {
  description = "The address range. Each subnet takes a sixteenth of it."
  type        = string
  default     = "10.0.0.0/16"

  validation {
    condition     = can(cidrnetmask(var.cidr_block)) && can(regex("/(1[6-9]|2[0-4])$", var.cidr_block))
    error_message = "Use an IPv4 range from /16 to /24."
  }
}

variable "zone_count" {
  description = "How many zones get a private subnet."
  type        = number
  default     = 2

  validation {
    condition     = var.zone_count >= 1 && var.zone_count <= 6
    error_message = "Use a number from 1 to 6."
  }
}

variable "public_subnets" {
  description = "Add an internet gateway, and a public subnet in each zone."
  type        = bool
  default     = false
}

variable "nat_gateway" {
  description = "Let the private subnets reach the internet through one NAT gateway. This adds public subnets."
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
