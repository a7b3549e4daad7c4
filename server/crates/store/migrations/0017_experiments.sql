-- `subject` names the change: a run's, or some checkpoints of a thread whose newest run this is.
CREATE TABLE proofs (
    run_id TEXT NOT NULL REFERENCES runs (id),
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, subject)
);

CREATE TABLE bisections (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id),
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    created_at BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX bisections_by_workspace ON bisections (workspace_id, created_at);

-- On a thread's first run: the first of the threads that got the same task.
ALTER TABLE runs ADD COLUMN comparison_id TEXT;
CREATE INDEX runs_by_comparison ON runs (comparison_id);
