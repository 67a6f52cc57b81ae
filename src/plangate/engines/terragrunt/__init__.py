"""Terragrunt puts a unit together; the Terraform engine plans what comes of it."""
