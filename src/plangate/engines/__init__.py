"""One engine per tool turns a stack into a plan."""
