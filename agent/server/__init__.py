"""The agent's network side: authentication, calls and reports."""
