"""Predicts a plan with no account: the base is made into a state, and the change is planned against that."""
