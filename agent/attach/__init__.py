"""A service's input and live output, for whoever attaches to it."""
