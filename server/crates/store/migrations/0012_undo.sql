-- 'listed'; 'folded' behind a later one of the same files; or 'hidden', since it shows nothing.
ALTER TABLE checkpoints ADD COLUMN visibility TEXT NOT NULL DEFAULT 'listed';
-- A hidden one has no event, so it shares the position of the one before it.
ALTER TABLE checkpoints ADD COLUMN step BIGINT NOT NULL DEFAULT 0;
DROP INDEX checkpoints_by_workspace;
CREATE UNIQUE INDEX checkpoints_by_workspace ON checkpoints (workspace_id, position, step);

ALTER TABLE checkpoints ADD COLUMN git TEXT;
-- Names the set of files, if a program changed them unattended.
ALTER TABLE checkpoints ADD COLUMN churn TEXT;
CREATE INDEX checkpoints_by_churn ON checkpoints (workspace_id, churn, visibility);
-- What it takes back, or the copy that it merges.
ALTER TABLE checkpoints ADD COLUMN effect TEXT;
ALTER TABLE pending_rewinds ADD COLUMN effect TEXT;

-- The copy that it was made in, once that is merged.
ALTER TABLE checkpoints ADD COLUMN merged_from TEXT;
ALTER TABLE runs ADD COLUMN merged_from TEXT;
