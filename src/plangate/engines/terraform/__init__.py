"""The engine for Terraform and OpenTofu."""
