"""The span store, which agents write and which controllers and commands read."""
