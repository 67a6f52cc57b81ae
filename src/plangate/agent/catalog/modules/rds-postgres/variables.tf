variable "name" {
  description = "The instance's identifier and its database's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9_-]{0,62}$", var.name))
    error_message = "Use up to 63 letters, digits, hyphens and underscores, starting with a letter."
  }
}

variable "storage_gb" {
  description = "The storage in GiB."
  type        = number
  default     = 20

  validation {
    condition     = var.storage_gb >= 20 && var.storage_gb <= 65536
    error_message = "Use a number from 20 to 65536."
  }
}

variable "instance_class" {
  description = "The instance class."
  type        = string
  default     = "db.t4g.micro"
}

variable "engine_version" {
  description = "The PostgreSQL version."
  type        = string
  default     = "17"
}

variable "username" {
  description = "The master user."
  type        = string
  default     = "postgres"
}

variable "multi_az" {
  description = "Keep a standby in a second zone."
  type        = bool
  default     = false
}

variable "backup_days" {
  description = "How many days to keep backups."
  type        = number
  default     = 7

  validation {
    condition     = var.backup_days >= 1 && var.backup_days <= 35
    error_message = "Use a number from 1 to 35."
  }
}

variable "deletion_protection" {
  description = "Make AWS refuse to delete the database. A deletion always leaves a final snapshot."
  type        = bool
  default     = false
}

variable "cidr_blocks" {
  description = "Where clients may connect from. By default, nowhere."
  type        = list(string)
  default     = []
}

variable "subnet_ids" {
  description = "Subnets in two or more zones. By default, those of the default VPC."
  type        = list(string)
  default     = []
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
