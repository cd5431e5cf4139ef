"""The full-screen terminal UI. Only `runeya tui` loads it."""
