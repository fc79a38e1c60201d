-- What migrations have added outside of pgcrier's schemas, and whose name does not show it.
CREATE TABLE pgcrier.added (
    relation regclass,      -- null for a schema
    called   text NOT NULL, -- its name then, since another table can get a dropped one's oid
    kind     text NOT NULL, -- schema, table, column, option or default
    detail   text NOT NULL  -- the column's name, the option with its value, or the earlier default of entity_type
);
CREATE UNIQUE INDEX ON pgcrier.added (relation, called, kind, hashtextextended(detail, 0));
ALTER TABLE pgcrier.added REPLICA IDENTITY FULL;
CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON pgcrier.added
FOR EACH ROW EXECUTE FUNCTION pgcrier.guard('relation', 'called', 'kind', 'detail');

-- What is remembered of an outbox that has been pruned, so that it goes on where it stopped if it is
-- declared again. The columns are those of pgcrier.outbox and pgcrier.lease.
CREATE TABLE pgcrier.pruned (
    outbox         regclass PRIMARY KEY,
    called         text,
    identity       uuid NOT NULL,
    made           boolean,
    reached_kafka  boolean NOT NULL,
    scrubbed       boolean NOT NULL,
    epoch          bigint NOT NULL,
    home           text,
    lease_identity uuid
);
CREATE TRIGGER guard BEFORE INSERT OR UPDATE ON pgcrier.pruned
FOR EACH ROW EXECUTE FUNCTION pgcrier.guard('outbox', 'called', 'made');

-- Patterns of captured tables pass over those in these two.
PERFORM pgcrier.copy_grants('pgcrier.capture', 'pgcrier.added'), pgcrier.copy_grants('pgcrier.capture', 'pgcrier.pruned');

-- Discarded rows outlive a pruned registration, as receipts and claims do.
ALTER TABLE pgcrier.discarded DROP CONSTRAINT discarded_outbox_fkey;
