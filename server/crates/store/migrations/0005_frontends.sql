CREATE TABLE work_items (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    position BIGINT NOT NULL,
    brief TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX work_items_by_workspace ON work_items (workspace_id, position);

-- No reference: a run outlives its work item.
ALTER TABLE runs ADD COLUMN work_item_id TEXT;
CREATE INDEX runs_by_work_item ON runs (work_item_id, position);

ALTER TABLE workspaces ADD COLUMN last_good TEXT;

CREATE TABLE releases (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    frontend TEXT NOT NULL,
    number BIGINT NOT NULL,
    checkpoint_id TEXT NOT NULL REFERENCES checkpoints (id),
    status TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (workspace_id, frontend, number)
);

CREATE TABLE pins (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    frontend TEXT NOT NULL,
    PRIMARY KEY (workspace_id, frontend)
);

CREATE TABLE desktops (
    user_id TEXT PRIMARY KEY REFERENCES users (id),
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    granted TEXT NOT NULL
);

-- A customised desktop's credential: the session that it ends with, and how far it reaches.
ALTER TABLE credentials ADD COLUMN parent_id TEXT;
ALTER TABLE credentials ADD COLUMN reach TEXT;
