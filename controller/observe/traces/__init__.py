"""Collecting the spans of all agents, and reading them as traces."""
