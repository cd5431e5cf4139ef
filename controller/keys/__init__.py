"""Sharing, moving and rotating the key."""
