-- A column of JSON is only ever read and written whole.

ALTER TABLE workspaces ADD COLUMN clone_url TEXT;
ALTER TABLE workspaces ADD COLUMN sealed_login TEXT;
ALTER TABLE workspaces ADD COLUMN rules TEXT;
ALTER TABLE workspaces ADD COLUMN destroyed_at BIGINT;

ALTER TABLE model_settings ADD COLUMN prices TEXT;

-- Set on the events that the audit log shows, so that it can be filtered.
ALTER TABLE events ADD COLUMN audit_kind TEXT;
ALTER TABLE events ADD COLUMN workspace_id TEXT;
ALTER TABLE events ADD COLUMN audit_text TEXT;
CREATE INDEX events_audited ON events (user_id, position) WHERE audit_kind IS NOT NULL;

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    position BIGINT NOT NULL,
    status TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX approvals_by_status ON approvals (status, user_id, position);

CREATE TABLE snapshots (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    rules TEXT NOT NULL
);
CREATE INDEX snapshots_by_user ON snapshots (user_id, created_at);
