output "url" {
  description = "Where the forge and the chat platforms reach the service."
  value       = local.redundant ? "https://${one(aws_route53_record.service[*].name)}" : one(aws_apigatewayv2_api.this[*].api_endpoint)
}

output "secrets_to_fill" {
  description = "The secrets that are made empty. A role starts once all of its own have a value."
  value       = [for name, secret in aws_secretsmanager_secret.this : secret.name if !contains(local.generated, name)]
}

output "roles" {
  description = "Each role's task role, security group and containers."
  value       = module.role
}

output "temporal" {
  description = "The same of Temporal, if it is made here."
  value       = one(module.temporal)
}

output "network" {
  description = "For peering, and for firewalls that list the tasks' addresses."
  value = {
    vpc          = aws_vpc.this.id
    route_tables = local.redundant ? [for table in aws_route_table.private : table.id] : [aws_route_table.public.id]
    addresses    = [for address in aws_eip.nat : address.public_ip]
  }
}
