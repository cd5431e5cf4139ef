"""Files follow services: the root is copied to their agents, and kept current."""
