"""The controller's timed loops."""
