"""Each service's lifecycle, from spawn to the end of its whole tree."""
