"""Starting, finding and ending our daemons and other processes."""
