"""The messages that the CLI, the controller and the agents exchange."""
