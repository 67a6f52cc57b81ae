"""`plangate mcp`: the agent's tools, served to other coding agents."""
