-- The public functions are those that have a comment, and docs/sql.md describes exactly those. Files are
-- applied in the order of their names, so this one has to stay the last.
COMMENT ON FUNCTION pgcrier.status IS 'Shows the owner, the backlog and any trouble of each outbox.';
COMMENT ON FUNCTION pgcrier.feed_status IS 'Shows the owner, the lag and any trouble of each inbox and mirror.';
COMMENT ON FUNCTION pgcrier.rows IS 'Shows what has become of the newest rows, of one id or of one key.';
COMMENT ON FUNCTION pgcrier.is_delivered IS 'Says whether a row has been delivered.';
COMMENT ON FUNCTION pgcrier.failures IS 'Lists the failed and quarantined rows.';
COMMENT ON FUNCTION pgcrier.retry IS 'Gives failed or quarantined rows a fresh set of attempts.';
COMMENT ON FUNCTION pgcrier.discard IS 'Gives failed or quarantined rows up, unsent.';
COMMENT ON FUNCTION pgcrier.pause IS 'Stops the publishing of an outbox.';
COMMENT ON FUNCTION pgcrier.resume IS 'Lets a paused outbox be published again.';
COMMENT ON FUNCTION pgcrier.feed_skip IS 'Passes over the record that stops a partition of an inbox or a mirror.';
COMMENT ON FUNCTION pgcrier.adopt_marks IS 'Writes a receipt for each row that is marked as published.';
COMMENT ON FUNCTION pgcrier.record IS 'Writes an event with the next version number of its entity.';
COMMENT ON FUNCTION pgcrier.schedule_add IS 'Saves a schedule.';
COMMENT ON FUNCTION pgcrier.schedule_list IS 'Lists the schedules.';
COMMENT ON FUNCTION pgcrier.schedule_remove IS 'Removes a schedule.';
COMMENT ON FUNCTION pgcrier.cron_next IS 'Gives the next firing of a cron expression.';
COMMENT ON FUNCTION pgcrier.inbox_claim IS 'Claims messages that are due.';
COMMENT ON FUNCTION pgcrier.inbox_renew IS 'Extends the lease of a claimed message.';
COMMENT ON FUNCTION pgcrier.inbox_complete IS 'Finishes a claimed message.';
COMMENT ON FUNCTION pgcrier.inbox_complete_all IS 'Finishes many claimed messages.';
COMMENT ON FUNCTION pgcrier.inbox_retry IS 'Hands a message back, and counts a failed attempt.';
COMMENT ON FUNCTION pgcrier.inbox_postpone IS 'Hands a message back until later, and counts no attempt.';
COMMENT ON FUNCTION pgcrier.inbox_release IS 'Hands a message back at once, and counts no attempt.';
COMMENT ON FUNCTION pgcrier.inbox_dead IS 'Gives a claimed message up.';
COMMENT ON FUNCTION pgcrier.inbox_list_dead IS 'Lists the dead messages.';
COMMENT ON FUNCTION pgcrier.inbox_revive IS 'Gives dead messages a fresh set of attempts.';
COMMENT ON FUNCTION pgcrier.redact IS 'Puts *** in place of whatever looks like a secret.';
