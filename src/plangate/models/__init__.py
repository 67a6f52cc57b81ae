"""The model clients."""
