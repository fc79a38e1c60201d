-- Each row says that some rows of one block of 256 ids were delivered: those whose id is in "ids" and
-- whose event id has a hash in "prints". A foreign key would cost each settling a row lock.
CREATE TABLE pgcrier.receipt (
    outbox       regclass NOT NULL,
    discarded    boolean NOT NULL DEFAULT false, -- the rows were given up, and left in their table
    blind        boolean NOT NULL DEFAULT false, -- the event id cannot be worked out, so the print is xmin
    last_id      bigint NOT NULL,
    delivered_at timestamptz NOT NULL DEFAULT now(),
    ids          int8multirange NOT NULL,
    prints       bigint[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);
ALTER TABLE pgcrier.receipt ALTER ids SET STORAGE PLAIN, ALTER prints SET STORAGE PLAIN, REPLICA IDENTITY FULL;
CREATE INDEX ON pgcrier.receipt (outbox, last_id);
PERFORM pgcrier.copy_grants('pgcrier.claim', 'pgcrier.receipt');

-- Where reads look for rows without a receipt, and how far the audit has come. It only saves work:
-- without its row, an outbox is audited from the start.
CREATE TABLE pgcrier.progress (
    outbox     regclass PRIMARY KEY REFERENCES pgcrier.outbox ON DELETE CASCADE,
    open       int8multirange NOT NULL, -- ids that may be pending, unless a receipt names them
    doubted    int8multirange NOT NULL, -- ids that may be pending, even if a receipt names them
    file       oid NOT NULL,            -- the table's, which TRUNCATE and a restore change
    drawn      bigint,                  -- the sequence's last value
    floor      bigint,
    candidate  bigint,                  -- becomes the floor when the holders have ended
    holders    text[],
    audit_from bigint,                  -- null between two passes
    deep       boolean,                 -- this pass compares the prints
    urgent     boolean NOT NULL,        -- this pass follows a sign that ids have come again
    inserted   bigint,                  -- the server's count when the last pass began
    removed    bigint,                  -- its count of updates and deletions that are accounted for
    deep_on    date,
    reaudit    boolean                  -- the file changed while an owner may have had claims open
) WITH (fillfactor = 20);
PERFORM pgcrier.copy_grants('pgcrier.claim', 'pgcrier.progress');
