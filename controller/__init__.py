"""The daemon that owns the state files and tells agents what should run."""
