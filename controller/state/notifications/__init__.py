"""The notification settings: preferences, and where each channel points."""
