-- Another name that the service has for the same person, such as WhatsApp's business-scoped user id.
ALTER TABLE channels ADD COLUMN alias TEXT;
-- Why its newest message did not arrive.
ALTER TABLE channels ADD COLUMN problem TEXT;

-- The service's id of a message that it has taken, and may yet report as failed.
ALTER TABLE outbox ADD COLUMN receipt TEXT;
