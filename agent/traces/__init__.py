"""Receiving the spans of services over OTLP/HTTP."""
