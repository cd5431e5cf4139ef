"""Log lines as they travel between processes."""
