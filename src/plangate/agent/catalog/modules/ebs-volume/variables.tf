variable "name" {
  description = "The volume's Name tag."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$", var.name))
    error_message = "Use up to 128 letters, digits, hyphens and underscores."
  }
}

variable "size_gb" {
  description = "The size in GiB."
  type        = number
  default     = 20

  validation {
    condition     = var.size_gb >= 1 && var.size_gb <= 65536
    error_message = "Use a number from 1 to 65536."
  }
}

variable "availability_zone" {
  description = "The zone, which also decides the region. By default, the region's first."
  type        = string
  default     = null

  validation {
    condition     = var.availability_zone == null ? true : can(regex("^[a-z]{2}(-[a-z]+)+-[0-9]+[a-z]$", var.availability_zone))
    error_message = "Use a zone's name, such as us-east-1a."
  }
}

variable "volume_type" {
  description = "The kind of storage."
  type        = string
  default     = "gp3"

  validation {
    condition     = contains(["gp3", "gp2", "io1", "io2", "st1", "sc1"], var.volume_type)
    error_message = "Use one of: gp3, gp2, io1, io2, st1, sc1."
  }
}

variable "iops" {
  description = "Operations a second, for gp3, io1 and io2."
  type        = number
  default     = null

  validation {
    condition     = var.iops == null ? true : var.iops >= 100 && var.iops <= 256000
    error_message = "Use a number from 100 to 256000."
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
