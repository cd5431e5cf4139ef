"""Carrying TCP connections over one channel, as both of its ends do."""
