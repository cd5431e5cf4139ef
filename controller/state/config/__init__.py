"""The state files as one validated stack."""
