"""The loop that turns a request into a proposal."""
