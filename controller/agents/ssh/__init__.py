"""Agents over SSH: putting one on a host, and reaching it through a tunnel."""
