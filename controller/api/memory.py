"""The routes of the memory."""

from .routing import Routes

routes = Routes("memory")
