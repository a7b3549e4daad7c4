-- The passkey that a session was opened with.
ALTER TABLE credentials ADD COLUMN passkey_id TEXT;

-- What a sandbox's programs spent on the model outside runs, or have reserved.
CREATE TABLE spending (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    spent_at BIGINT NOT NULL,
    micro_usd BIGINT NOT NULL
);
CREATE INDEX spending_by_workspace ON spending (workspace_id, spent_at);

-- Of a row that holds several events of one stream: each one's position, time and length.
ALTER TABLE events ADD COLUMN pieces TEXT;
CREATE INDEX events_folded ON events (user_id, position) WHERE pieces IS NOT NULL;
CREATE INDEX events_by_workspace ON events (user_id, workspace_id) WHERE audit_kind IS NOT NULL OR run_id IS NULL;

-- Some of the events up to here have been trimmed.
ALTER TABLE users ADD COLUMN oldest_cursor BIGINT NOT NULL DEFAULT 0;
-- Whether a destroyed workspace's content has been erased.
ALTER TABLE workspaces ADD COLUMN erased BIGINT NOT NULL DEFAULT 0;
-- Deleting a run looks for those that follow it.
CREATE INDEX runs_by_followed ON runs (follows);
CREATE INDEX releases_by_checkpoint ON releases (checkpoint_id);
