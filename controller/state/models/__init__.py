"""The shape of every state file."""
