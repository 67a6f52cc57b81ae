"""A job, from a confirmed spec to a merge. Its record is its pull request."""
