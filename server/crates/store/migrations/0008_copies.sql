-- A throwaway copy: the workspace that it was taken from, and its checkpoint of what was taken.
ALTER TABLE workspaces ADD COLUMN copy_of TEXT;
ALTER TABLE workspaces ADD COLUMN copy_base TEXT;
CREATE INDEX workspaces_by_source ON workspaces (copy_of);

ALTER TABLE runs ADD COLUMN copy TEXT;
ALTER TABLE runs ADD COLUMN attachments TEXT;
