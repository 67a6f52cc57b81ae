output "endpoint" {
  description = "The host and port."
  value       = aws_db_instance.this.endpoint
}

output "arn" {
  description = "The database's ARN."
  value       = aws_db_instance.this.arn
}

output "master_secret_arn" {
  description = "The secret that holds the master user's password."
  value       = one(aws_db_instance.this.master_user_secret[*].secret_arn)
}

output "security_group_id" {
  description = "The group to add client rules to."
  value       = aws_security_group.this.id
}
