"""Levels and fields of well-known log formats, with no configuration."""
