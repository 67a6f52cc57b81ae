"""Renders reviews and runs. A view receives masked data only."""
