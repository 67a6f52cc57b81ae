"""Pure rules, from a plan and its source to a review."""
