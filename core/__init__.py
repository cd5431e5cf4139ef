"""What the controller, the agent and the command line all speak."""
