variable "name" {
  description = "The instance's Name tag."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$", var.name))
    error_message = "Use up to 128 letters, digits, hyphens and underscores."
  }
}

variable "instance_type" {
  description = "The instance type."
  type        = string
  default     = "t3.micro"
}

variable "os" {
  description = "The system at launch. Plain ubuntu is the long-term image that was published last."
  type        = string
  default     = "amazon-linux-2023"

  validation {
    condition     = contains(["amazon-linux-2023", "ubuntu", "ubuntu-22.04", "ubuntu-24.04"], var.os)
    error_message = "Use one of: amazon-linux-2023, ubuntu, ubuntu-22.04, ubuntu-24.04."
  }
}

variable "disk_gb" {
  description = "The root disk's size in GiB."
  type        = number
  default     = 20

  validation {
    condition     = var.disk_gb >= 8 && var.disk_gb <= 16384
    error_message = "Use a number from 8 to 16384."
  }
}

variable "availability_zone" {
  description = "The zone, which also decides the region."
  type        = string
  default     = null

  validation {
    condition     = var.availability_zone == null ? true : can(regex("^[a-z]{2}(-[a-z]+)+-[0-9]+[a-z]$", var.availability_zone))
    error_message = "Use a zone's name, such as us-east-1a."
  }
}

variable "subnet_id" {
  description = "The subnet. By default, one in the default VPC."
  type        = string
  default     = null
}

variable "security_group_ids" {
  description = "The security groups. By default, the VPC's default group."
  type        = list(string)
  default     = null
}

variable "key_name" {
  description = "An existing key pair, for SSH."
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
