"""Ports follow services: each answers on the loopback of every machine that needs it."""
