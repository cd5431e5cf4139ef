"""The runeya command."""
