ALTER TABLE checkpoints ADD COLUMN turn BIGINT;
ALTER TABLE open_turns ADD COLUMN turn BIGINT;

-- The row outlives its trees, so that a run is never undone in part unawares.
ALTER TABLE checkpoints ADD COLUMN thinned BIGINT NOT NULL DEFAULT 0;

CREATE TABLE drive_passwords (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    secret_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX drive_passwords_by_workspace ON drive_passwords (workspace_id);
