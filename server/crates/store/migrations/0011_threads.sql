-- A thread's id is that of its first run, which also holds a title that the person chose.
ALTER TABLE runs ADD COLUMN thread_id TEXT;
ALTER TABLE runs ADD COLUMN thread_title TEXT;
ALTER TABLE runs ADD COLUMN replaces TEXT;
ALTER TABLE runs ADD COLUMN model_id TEXT;
ALTER TABLE runs ADD COLUMN effort TEXT;

CREATE INDEX runs_by_followed ON runs (follows);
WITH RECURSIVE rooted (id, root) AS (
    SELECT id, id FROM runs WHERE follows IS NULL
    UNION ALL
    SELECT runs.id, rooted.root FROM runs JOIN rooted ON runs.follows = rooted.id
)
UPDATE runs SET thread_id = rooted.root FROM rooted WHERE rooted.id = runs.id;
DROP INDEX runs_by_followed;
CREATE INDEX runs_by_thread ON runs (thread_id, position);

-- Inside a string the quotes would be escaped, so this finds only the field.
UPDATE events SET body = replace(
    body,
    ',"run":{',
    ',"run":{"thread_id":"' || COALESCE((SELECT thread_id FROM runs WHERE runs.id = events.run_id), run_id) || '",'
)
WHERE body LIKE '{"type":"run_changed"%' OR body LIKE '{"type":"run_reported"%';

-- What each run added to its thread's conversation. Rows are never changed.
CREATE TABLE thread_entries (
    run_id TEXT NOT NULL REFERENCES runs (id),
    position BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
);

CREATE TABLE accepted_mcp_servers (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    digest TEXT NOT NULL,
    PRIMARY KEY (workspace_id, digest)
);

CREATE TABLE models (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    created_at BIGINT NOT NULL,
    is_default BIGINT NOT NULL,
    api TEXT NOT NULL,
    url TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The figures that the person entered.
    entered TEXT NOT NULL,
    anthropic_workspace TEXT,
    sealed_key TEXT
);
CREATE INDEX models_by_user ON models (user_id, created_at);

-- Choir's guesses were saved as if they had been entered. They go wherever it can now find the real figures.
INSERT INTO models (id, user_id, created_at, is_default, api, url, name, entered, sealed_key)
SELECT user_id, user_id, 0, 1, api, url, model,
    '{"context_tokens":'
    || CASE WHEN is_known = 1 AND context_tokens = CASE api WHEN 'anthropic' THEN 200000 ELSE 128000 END
        THEN 'null' ELSE CAST(context_tokens AS TEXT) END
    || CASE WHEN prices IS NULL OR (is_known = 1 AND prices = '{"input":3.0,"output":15.0}')
        THEN '}' ELSE replace(replace(prices, '{"input"', ',"input_price"'), '"output"', '"output_price"') END,
    sealed_key
FROM (
    SELECT model_settings.*, CASE WHEN url LIKE 'http://localhost:%' OR url LIKE 'http://127.0.0.1:%'
        OR url LIKE 'https://api.anthropic.com%' OR url LIKE 'https://api.openai.com/%'
        OR url LIKE 'https://generativelanguage.googleapis.com/%' OR url LIKE 'https://api.deepseek.com%'
        OR url LIKE 'https://api.moonshot.ai/%' OR url LIKE 'https://openrouter.ai/%'
        THEN 1 ELSE 0 END AS is_known
    FROM model_settings
) AS saved;
DROP TABLE model_settings;
