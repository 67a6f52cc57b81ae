output "id" {
  description = "The volume's id."
  value       = aws_ebs_volume.this.id
}

output "arn" {
  description = "The volume's ARN."
  value       = aws_ebs_volume.this.arn
}

output "availability_zone" {
  description = "The volume's zone."
  value       = aws_ebs_volume.this.availability_zone
}
