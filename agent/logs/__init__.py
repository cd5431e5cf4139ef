"""From a service's bytes to masked, parsed and stored lines, and back out."""
