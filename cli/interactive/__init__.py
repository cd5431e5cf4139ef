"""Commands' parts that hold the terminal while they run."""
