"""Reviews and runs as HTML. The report in one file and the Control Room's pages are made of the same parts."""
