-- Only TEXT and BIGINT, so that SQLite and PostgreSQL read the same file.
-- Times are milliseconds since the Unix epoch. Flags are 0 or 1.

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    folded_name TEXT NOT NULL UNIQUE,
    admin BIGINT NOT NULL,
    -- Raised in each event's own transaction, so cursors commit in order and without gaps.
    event_cursor BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL
);

CREATE TABLE passkeys (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    webauthn_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    last_used_at BIGINT
);
CREATE INDEX passkeys_by_user ON passkeys (user_id);

-- Sessions and bearer tokens.
CREATE TABLE credentials (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    secret_hash TEXT NOT NULL UNIQUE,
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX credentials_by_user ON credentials (user_id);

-- One-time links for making a passkey. The set-up link has no user.
CREATE TABLE links (
    secret_hash TEXT PRIMARY KEY,
    user_id TEXT REFERENCES users (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE ceremonies (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX ceremonies_by_expiry ON ceremonies (expires_at);

CREATE TABLE server_facts (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE model_settings (
    user_id TEXT PRIMARY KEY REFERENCES users (id),
    api TEXT NOT NULL,
    url TEXT NOT NULL,
    model TEXT NOT NULL,
    context_tokens BIGINT NOT NULL,
    sealed_key TEXT
);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    name TEXT NOT NULL,
    linked_folder TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX workspaces_by_user ON workspaces (user_id, created_at);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- The cursor of the event that announced it: a stable order for paging.
    position BIGINT NOT NULL,
    driver TEXT NOT NULL,
    input TEXT NOT NULL,
    follows TEXT REFERENCES runs (id),
    status TEXT NOT NULL,
    error TEXT,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    undone_at BIGINT
);
CREATE INDEX runs_by_workspace ON runs (workspace_id, position);

CREATE TABLE checkpoints (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    position BIGINT NOT NULL,
    tree TEXT NOT NULL,
    -- The tree before it, so that its change can be read whatever happens to its neighbours.
    base_tree TEXT NOT NULL,
    label TEXT NOT NULL,
    named BIGINT NOT NULL,
    author TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id),
    files_changed BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX checkpoints_by_workspace ON checkpoints (workspace_id, position);
CREATE INDEX checkpoints_by_run ON checkpoints (run_id);

-- Work that a crash can leave half done in a workspace, for its next start to settle.
CREATE TABLE pending_rewinds (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id),
    from_tree TEXT NOT NULL,
    goal_tree TEXT NOT NULL,
    label TEXT NOT NULL
);
CREATE TABLE open_turns (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id),
    run_id TEXT NOT NULL REFERENCES runs (id),
    author TEXT NOT NULL,
    label TEXT NOT NULL
);

CREATE TABLE events (
    user_id TEXT NOT NULL REFERENCES users (id),
    position BIGINT NOT NULL,
    run_id TEXT,
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (user_id, position)
);
CREATE INDEX events_by_run ON events (run_id, position);
