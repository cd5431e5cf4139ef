"""Turning other tools' descriptions of a stack into services."""
