"""Telling a person what needs their attention, and no more."""
