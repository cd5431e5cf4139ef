"""A reader for each tool's file, which gives it the meaning that the tool does."""
