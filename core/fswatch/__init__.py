"""A folder's files as git sees them, and their changes."""
