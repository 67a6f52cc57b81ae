"""Run folders and the audit log."""
