"""Queries over stored logs, which the agent and the CLI share."""
