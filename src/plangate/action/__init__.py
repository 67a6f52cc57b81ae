"""What action.yml runs on a GitHub runner."""
