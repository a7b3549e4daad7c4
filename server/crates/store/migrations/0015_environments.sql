-- The declaration that a person applied, and the last build that was asked for.
ALTER TABLE workspaces ADD COLUMN environment TEXT;
ALTER TABLE workspaces ADD COLUMN environment_build TEXT;
ALTER TABLE snapshots ADD COLUMN environment TEXT;
ALTER TABLE users ADD COLUMN sealed_setup TEXT;

-- `scope` is a workspace's id, or empty for all of the user's. A secret has hosts and a placeholder.
CREATE TABLE variables (
    user_id TEXT NOT NULL REFERENCES users (id),
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed_value TEXT NOT NULL,
    hosts TEXT NOT NULL,
    placeholder TEXT NOT NULL,
    PRIMARY KEY (user_id, scope, name)
);

CREATE TABLE agent_sign_ins (
    user_id TEXT NOT NULL REFERENCES users (id),
    agent TEXT NOT NULL,
    sealed_file TEXT NOT NULL,
    PRIMARY KEY (user_id, agent)
);

CREATE TABLE shared_sign_ins (
    user_id TEXT NOT NULL REFERENCES users (id),
    agent TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    PRIMARY KEY (user_id, agent, workspace_id)
);
