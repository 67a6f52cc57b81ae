"""Works out what a plan does to fixed monthly costs."""
