"""Archives of the state, and restoring one."""
