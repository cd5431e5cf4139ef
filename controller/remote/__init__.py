"""Ports and files that follow services to other machines."""
