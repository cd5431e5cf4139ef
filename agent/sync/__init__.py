"""The agent's end of sync: a copy of the root, in the workdir."""
