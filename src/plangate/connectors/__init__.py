"""Forges, chat platforms and Atlantis."""
