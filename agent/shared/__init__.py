"""The agent that runs a repository's shared services for all its worktrees."""
