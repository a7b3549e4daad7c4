-- The form of an event's body. An earlier one is upgraded as it is read.
ALTER TABLE events ADD COLUMN version BIGINT NOT NULL DEFAULT 1;
