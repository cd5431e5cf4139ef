"""The routes of the enterprises."""

from .routing import Routes

routes = Routes("enterprises")
