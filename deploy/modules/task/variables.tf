variable "name" {
  description = "Names the service, its task role, its log group and its security group."
  type        = string
}

variable "site" {
  description = "Where the tasks run. `arn` is the format of an ARN there, given a service and a resource."
  type = object({
    partition    = string
    account      = string
    region       = string
    arn          = string
    cluster      = string
    vpc          = string
    subnets      = list(string)
    public       = bool
    architecture = string
    log_days     = number
  })
}

variable "size" {
  description = "The number of tasks, and each one's CPU units, memory in MiB and disk in GiB."
  type        = object({ tasks = number, cpu = number, memory = number, disk = optional(number) })
}

variable "spot" {
  description = "Whether the tasks run on Fargate Spot."
  type        = bool
  default     = false
}

variable "containers" {
  description = "Container definitions, without their logging."
  type        = any
}

variable "secrets" {
  description = "The names of the secrets that the containers are given."
  type        = list(string)
}

variable "statements" {
  description = "What the running tasks may do in AWS."
  type        = any
  default     = []
}

variable "store" {
  description = "The file system to offer as the volume `store`."
  type        = object({ file_system = string, access_point = string })
  default     = null
}

variable "registry" {
  description = "The Cloud Map service that lists the tasks. An SRV record needs the port."
  type        = object({ arn = string, port = optional(number) })
  default     = null
}

variable "load_balancer" {
  description = "The target group that lists the tasks."
  type        = object({ target_group = string, container = string, port = number })
  default     = null
}
