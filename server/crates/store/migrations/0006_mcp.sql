-- What an MCP token may do, and where.
ALTER TABLE credentials ADD COLUMN mcp TEXT;
