"""Restarting a service when its files change. A stack with no `watch` never imports it."""
