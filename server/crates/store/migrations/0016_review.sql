ALTER TABLE users ADD COLUMN sealed_github TEXT;

-- On a thread's first run, as its title is.
ALTER TABLE runs ADD COLUMN pull_request TEXT;

-- When the person saw how the run ended. Earlier runs do not wait for that.
ALTER TABLE runs ADD COLUMN seen_at BIGINT;
UPDATE runs SET seen_at = ended_at;
