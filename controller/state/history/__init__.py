"""Every change to the committed files, and undoing one."""
