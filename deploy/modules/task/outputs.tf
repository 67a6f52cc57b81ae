output "role_arn" {
  description = "The task role."
  value       = aws_ecs_task_definition.this.task_role_arn
}

output "security_group" {
  description = "The id of the tasks' security group."
  value       = aws_security_group.this.id
}

output "containers" {
  description = "The container definitions."
  value       = local.containers
}
