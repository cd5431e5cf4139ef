"""What should run, and in which order it starts and stops."""
