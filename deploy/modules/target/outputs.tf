output "roles" {
  description = "One entry of the service's `targets`."
  value       = { read_role_arn = local.arns.read, write_role_arn = local.arns.write }
}
