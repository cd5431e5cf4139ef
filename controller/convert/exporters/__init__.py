"""A stack in another tool's terms."""
