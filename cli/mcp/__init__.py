"""The MCP server: the operations of the CLI, as tools for a model."""
