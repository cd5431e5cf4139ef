"""The controller's side of its connections to agents."""
