output "url" {
  description = "The queue's URL."
  value       = aws_sqs_queue.this.url
}

output "arn" {
  description = "The queue's ARN."
  value       = aws_sqs_queue.this.arn
}

output "dead_letter_url" {
  description = "The dead-letter queue's URL, if there is one."
  value       = one(aws_sqs_queue.dead_letter[*].url)
}
