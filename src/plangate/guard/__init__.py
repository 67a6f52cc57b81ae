"""What other coding agents get: a guard that reads their commands and never runs them, and their settings."""
