"""From older layouts of the state files to the present one."""
