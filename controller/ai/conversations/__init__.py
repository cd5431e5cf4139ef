"""Conversations: their store, and their turns."""
