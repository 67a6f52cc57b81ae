"""Terraform source: the index, vetting and narrow edits."""
