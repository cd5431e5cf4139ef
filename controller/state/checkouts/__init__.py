"""This user's checkouts and git worktrees, and the ports that they claim."""
