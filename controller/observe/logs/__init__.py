"""The logs of a whole stack, gathered from its agents."""
