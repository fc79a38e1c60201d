-- One lease for outboxes and consumers, and functions that take the sidecar's own mapping.
DROP FUNCTION IF EXISTS pgcrier.acquire(regclass, text, boolean, bigint, jsonb, boolean, boolean),
                        pgcrier.is_vacant(pgcrier.lease, text),
                        pgcrier.heartbeat(text, boolean, boolean, text[], text[], text[]),
                        pgcrier.fail(regclass, bigint, uuid, text, text, integer, bigint),
                        pgcrier.tidy(regclass, bigint, bigint),
                        pgcrier.backlog(regclass, bigint);

-- With this index a change of owner or epoch counts as a change of key, so pgcrier.fence() keeps a
-- successor waiting with a lock that is too weak to hold up a renewal.
CREATE UNIQUE INDEX ON pgcrier.lease (outbox, epoch, owner);

ALTER TABLE pgcrier.lease
    -- The database that the row was last used in. A promoted standby is the same one, and a copy is not.
    ADD home text DEFAULT (pg_catalog.pg_control_system()).system_identifier || '/' || pg_catalog.current_database(),
    -- A copy's identity at the sink. Null stands for the one in pgcrier.outbox.
    ADD identity uuid,
    -- When the lease was taken by the first of the owners that have made no progress; otherwise null.
    ADD unproved_since timestamptz,
    -- When a sidecar that cannot take the lease last said why.
    ADD trouble_seen_at timestamptz;

ALTER TABLE pgcrier.claim ADD claimed_at timestamptz;
ALTER TABLE pgcrier.claim ALTER claimed_at SET DEFAULT pg_catalog.now();

-- The row has reached the sink, but could not be marked or deleted. It is never sent again.
ALTER TABLE pgcrier.failure ADD delivered boolean NOT NULL DEFAULT false;
CREATE INDEX ON pgcrier.failure (outbox) WHERE delivered;

-- Sidecars that are running cannot renew a lease after this step, so nobody need wait for theirs to
-- end. They can make no further claim, and may still settle those that they have.
UPDATE pgcrier.lease SET owner = NULL, expires_at = NULL, wake = NULL, trouble = NULL, trouble_since = NULL;
UPDATE pgcrier.feed SET owner = NULL, expires_at = now() WHERE owner IS NOT NULL;
DELETE FROM pgcrier.sidecar;
