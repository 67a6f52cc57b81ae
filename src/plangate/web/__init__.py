"""The Control Room: the browser as a door onto the same runs, pipeline and gate."""
