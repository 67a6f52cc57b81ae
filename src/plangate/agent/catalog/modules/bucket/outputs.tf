output "name" {
  description = "The bucket's full name."
  value       = aws_s3_bucket.this.bucket
}

output "arn" {
  description = "The bucket's ARN."
  value       = aws_s3_bucket.this.arn
}

output "domain_name" {
  description = "The bucket's host name."
  value       = aws_s3_bucket.this.bucket_regional_domain_name
}
