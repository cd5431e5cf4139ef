"""The agent's end of forwarded ports."""
