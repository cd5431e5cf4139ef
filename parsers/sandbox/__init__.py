"""Users' JavaScript, run in a process that can be killed."""
