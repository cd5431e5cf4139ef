"""Reaching the controller, or reading its files when none runs."""
