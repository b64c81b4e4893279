"""`digvideo mcp`: the SDK as tools for an agent."""
