ALTER TABLE workspaces ADD COLUMN tier TEXT;

-- The servers and workers that share a PostgreSQL database. With SQLite there are none.
CREATE TABLE nodes (
    -- The hash of its public key, so a row here is also its right to use the link.
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    is_worker BIGINT NOT NULL,
    address TEXT NOT NULL,
    -- New at each start, so that two processes cannot both be this node.
    life TEXT NOT NULL,
    -- By the database's clock.
    seen_at BIGINT NOT NULL,
    up BIGINT NOT NULL,
    draining BIGINT NOT NULL
);

CREATE TABLE join_tokens (
    secret_hash TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- The node whose data folder holds it. Only that node ever changes this.
ALTER TABLE workspaces ADD COLUMN node_id TEXT;
ALTER TABLE snapshots ADD COLUMN node_id TEXT;
CREATE INDEX workspaces_by_node ON workspaces (node_id);
CREATE INDEX runs_unfinished ON runs (workspace_id) WHERE ended_at IS NULL;
