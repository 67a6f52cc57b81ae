output "id" {
  description = "The instance's id."
  value       = aws_instance.this.id
}

output "arn" {
  description = "The instance's ARN."
  value       = aws_instance.this.arn
}

output "private_ip" {
  description = "The instance's address in its VPC."
  value       = aws_instance.this.private_ip
}
