ALTER TABLE users ADD COLUMN appearance TEXT;

-- Where a session's browser takes pushes. It goes when the session does.
ALTER TABLE credentials ADD COLUMN sealed_push_target TEXT;

CREATE TABLE layouts (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    screen TEXT NOT NULL,
    body TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, screen)
);

CREATE TABLE feeds (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    url TEXT NOT NULL,
    title TEXT NOT NULL,
    fetched_at BIGINT NOT NULL,
    UNIQUE (user_id, url)
);

CREATE TABLE feed_items (
    feed_id TEXT NOT NULL REFERENCES feeds (id),
    item_key TEXT NOT NULL,
    -- Its place in the feed as last fetched; NULL once the feed has dropped it.
    position BIGINT,
    body TEXT NOT NULL,
    is_read BIGINT NOT NULL DEFAULT 0,
    position_seconds BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (feed_id, item_key)
);
