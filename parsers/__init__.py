"""The JavaScript sandbox and the built-in log formats."""
