-- Outboxes are named by regclass, which follows a rename and survives a dump.
CREATE TABLE pgcrier.outbox (
    outbox        regclass PRIMARY KEY,
    identity      uuid NOT NULL DEFAULT gen_random_uuid(),
    mapping       jsonb NOT NULL,            -- how SQL functions read the table
    revision      bigint NOT NULL DEFAULT 0, -- rises when rows come free, so the owner scans again
    paused_at     timestamptz,
    reached_kafka boolean NOT NULL DEFAULT false,
    scrubbed      boolean NOT NULL DEFAULT false
);

CREATE TABLE pgcrier.lease (
    outbox          regclass PRIMARY KEY REFERENCES pgcrier.outbox ON DELETE CASCADE,
    owner           text,
    epoch           bigint NOT NULL DEFAULT 0,
    duration        interval,
    expires_at      timestamptz,
    watched         boolean NOT NULL DEFAULT false, -- the owner's sessions show that it lives
    wake            text,
    trouble         text,
    trouble_since   timestamptz,
    deaths          text[] NOT NULL DEFAULT '{}',   -- owners that died on the same rows
    suspect_through bigint                          -- the last of those rows
) WITH (fillfactor = 20);

-- A crash or a failover empties an unlogged table. That ends every lease, so rows that were read
-- before it cannot be claimed after it.
CREATE UNLOGGED TABLE pgcrier.incarnation (
    outbox regclass PRIMARY KEY REFERENCES pgcrier.outbox ON DELETE CASCADE,
    epoch  bigint NOT NULL
);

CREATE TABLE pgcrier.sidecar (
    name       text PRIMARY KEY,
    outboxes   regclass[] NOT NULL, -- those that it is ready to publish
    watched    boolean NOT NULL,
    expires_at timestamptz NOT NULL
) WITH (fillfactor = 20);

-- No index on outbox and no foreign key: claims are looked up by id, except in a takeover.
CREATE TABLE pgcrier.claim (
    id        bigint PRIMARY KEY,
    outbox    regclass NOT NULL,
    epoch     bigint NOT NULL,
    ids       bigint[] NOT NULL,
    event_ids uuid[],                         -- set for exactly-once delivery
    survived  boolean NOT NULL DEFAULT false  -- its rows did not crash the owner
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000,
        vacuum_truncate = false, toast.autovacuum_vacuum_scale_factor = 0,
        toast.autovacuum_vacuum_threshold = 2000, toast.vacuum_truncate = false);
ALTER TABLE pgcrier.claim ALTER ids SET STORAGE EXTERNAL, ALTER event_ids SET STORAGE EXTERNAL;
