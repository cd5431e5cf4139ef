"""The stack as tools for an AI."""
