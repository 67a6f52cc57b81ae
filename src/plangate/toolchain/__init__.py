"""Finding, installing and running programs, and the sandbox."""
