"""Runs of a graph of prompts."""
