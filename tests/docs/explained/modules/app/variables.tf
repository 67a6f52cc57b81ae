variable "tags" {}
variable "key" {}
