"""Runs of a hierarchy of personas."""
