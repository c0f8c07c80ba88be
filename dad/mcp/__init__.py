"""A pane's own methods as MCP tools."""
