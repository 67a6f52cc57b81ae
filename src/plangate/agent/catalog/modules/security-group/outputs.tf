output "id" {
  description = "The group's id."
  value       = aws_security_group.this.id
}

output "arn" {
  description = "The group's ARN."
  value       = aws_security_group.this.arn
}
