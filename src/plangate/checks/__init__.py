"""One small file for each check. A check reads a tree, and runs its program on a copy that holds nothing else."""
