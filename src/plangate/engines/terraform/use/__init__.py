"""Asks the account who still uses what a plan destroys."""
