"""The proxy that gives services their hostnames. One process serves all of a user's stacks."""
