ALTER TABLE users ADD COLUMN disabled BIGINT NOT NULL DEFAULT 0;
ALTER TABLE users ADD COLUMN quotas TEXT;

-- When the session's person last proved a passkey.
ALTER TABLE credentials ADD COLUMN touched_at BIGINT NOT NULL DEFAULT 0;

-- A row for each thing that counts against a rate, until it expires.
CREATE TABLE attempts (
    bucket TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX attempts_by_bucket ON attempts (bucket, expires_at);
CREATE INDEX attempts_by_expiry ON attempts (expires_at);

CREATE TABLE recovery_codes (
    user_id TEXT NOT NULL REFERENCES users (id),
    secret_hash TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (user_id, secret_hash)
);

CREATE TABLE channels (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    kind TEXT NOT NULL,
    address TEXT NOT NULL,
    -- Of the code that binds it. NULL once it is bound.
    secret_hash TEXT,
    -- When that code expires; once it is bound, when its cooldown ends.
    waits_until BIGINT NOT NULL,
    workspaces TEXT NOT NULL,
    UNIQUE (user_id, kind)
);
CREATE INDEX channels_by_address ON channels (kind, address);

-- A request for a name that nobody has gets a row too, with no user.
CREATE TABLE recoveries (
    id TEXT PRIMARY KEY,
    user_id TEXT REFERENCES users (id),
    ticket_hash TEXT NOT NULL UNIQUE,
    expires_at BIGINT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    address TEXT NOT NULL,
    sealed_message TEXT NOT NULL,
    position BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

ALTER TABLE workspaces ADD COLUMN project TEXT;

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    position BIGINT NOT NULL,
    -- NULL once there is nothing more to do for it.
    due_at BIGINT,
    body TEXT NOT NULL,
    notes TEXT NOT NULL
);
CREATE INDEX tasks_by_user ON tasks (user_id, position);
CREATE INDEX tasks_by_due ON tasks (due_at);
