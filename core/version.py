"""The versions that our processes compare when they meet."""

VERSION = "0.2.0"
API_PREFIX = "/api/v1"

# Rises only when a controller and an agent of different releases can no longer work together.
AGENT_PROTOCOL = 1
REQUEST_ID_HEADER = "Runeya-Request-Id"  # a request that has one is carried out at most once
