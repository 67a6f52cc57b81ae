"""plangate: the model proposes, code decides, a person approves."""
