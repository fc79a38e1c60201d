CREATE TABLE pgcrier.capture (
    outbox         regclass PRIMARY KEY REFERENCES pgcrier.outbox ON DELETE CASCADE,
    source         regclass NOT NULL,
    spec           jsonb NOT NULL, -- see pgcrier.capture_prepare()
    snapshot_after text[],         -- the last key of a snapshot that is under way
    snapshot_rows  bigint NOT NULL DEFAULT 0
);
