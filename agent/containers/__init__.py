"""Services that are containers. Only `notes` is imported before one has to run."""
