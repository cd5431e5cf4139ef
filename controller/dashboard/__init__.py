"""The web dashboard: one page, and the modules and styles that it loads."""
