"""Every change that a command or a route can make to the state files."""
