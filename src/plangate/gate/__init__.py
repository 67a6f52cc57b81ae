"""The only caller of apply."""
