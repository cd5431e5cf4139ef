"""Driving `claude` and `codex` headlessly."""
