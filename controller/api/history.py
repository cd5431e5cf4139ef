"""The routes of the history."""

from .routing import Routes

routes = Routes("history")
