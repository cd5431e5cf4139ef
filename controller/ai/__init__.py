"""AI over the running stack, through the user's own `claude` or `codex`."""
