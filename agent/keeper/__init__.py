"""The parent of every service, which outlives the agent."""
