-- An inbox's source, or a mirror. Its offsets are in a table beside the target, so that a dump of
-- the one can carry the other.
CREATE TABLE pgcrier.feed (
    target        regclass,
    source        text,           -- '' for a mirror
    mapping       jsonb NOT NULL, -- "kind", and how SQL functions read the table
    owner         text,
    watched       boolean NOT NULL DEFAULT false,
    expires_at    timestamptz,
    lag           bigint,
    trouble       text,
    trouble_since timestamptz,
    PRIMARY KEY (target, source)
) WITH (fillfactor = 20);
