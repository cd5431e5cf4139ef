"""From the state files to fully resolved specs."""
