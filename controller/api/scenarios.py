"""The routes of the scenarios."""

from .routing import Routes

routes = Routes("scenarios")
