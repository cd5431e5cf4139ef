"""The routes of the conversations."""

from .routing import Routes

routes = Routes("conversations")
