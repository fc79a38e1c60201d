-- Gives a new table the grants of an old one, so that the roles set up before an upgrade still work.
CREATE FUNCTION pgcrier.copy_grants(model regclass, target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(relacl) WHERE oid = model AND grantee <> relowner
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', given.privilege_type, target, given.role);
    END LOOP;
END $$;

-- An outbox has a capture for each of its tables. A capture is known by the name in its spec, which
-- the last outbox to be migrated under that name has taken over.
DELETE FROM pgcrier.capture c WHERE EXISTS (
    SELECT FROM pgcrier.capture WHERE spec -> 'name' = c.spec -> 'name' AND outbox > c.outbox);
ALTER TABLE pgcrier.capture DROP CONSTRAINT capture_pkey, ADD PRIMARY KEY (outbox, source),
    ADD snapshot_due   boolean NOT NULL DEFAULT false, -- pgcrier snapshot has yet to finish this table
    ADD snapshotted    boolean NOT NULL DEFAULT false, -- some snapshot has finished it
    ADD snapshot_at    timestamptz NOT NULL DEFAULT now(), -- when it was migrated, or a chunk was emitted
    ADD snapshot_error text; -- why a sidecar's initial snapshot has failed
CREATE UNIQUE INDEX capture_name ON pgcrier.capture ((spec ->> 'name'));
UPDATE pgcrier.capture SET snapshot_due = snapshot_after IS NOT NULL, snapshotted = snapshot_after IS NULL AND snapshot_rows > 0;

-- The outboxes that capture a list or a pattern of tables; see pgcrier.capture_matches().
CREATE TABLE pgcrier.capture_set (
    outbox   regclass PRIMARY KEY REFERENCES pgcrier.outbox ON DELETE CASCADE,
    patterns jsonb NOT NULL,
    settings jsonb NOT NULL
);

-- The column types of captured events, once for each shape that a table has had.
CREATE TABLE pgcrier.shape (
    id      bigint PRIMARY KEY, -- a hash of the rest
    types   text NOT NULL,
    details text NOT NULL       -- see pgcrier.capture_details()
);

-- What held for a capture when it was last looked at; see pgcrier.capture_facts(). It is kept by
-- the capture's name, so that it outlives the outbox.
CREATE TABLE pgcrier.watched (
    capture text PRIMARY KEY,
    facts   jsonb NOT NULL,
    print   bigint, -- While pgcrier.capture_print() is the same, so are the facts and the next two.
    trouble text,
    is_due  boolean NOT NULL DEFAULT false
);

-- Changes may be missing from a capture's topic. A row with relies_on is a writer's note of facts
-- that are not being watched yet, and is a gap only if one of them no longer holds.
CREATE TABLE pgcrier.gap (
    id        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    capture   text NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    cause     text NOT NULL,
    relies_on text[]
);
CREATE INDEX ON pgcrier.gap (capture, opened_at);

PERFORM pgcrier.copy_grants('pgcrier.capture', 'pgcrier.capture_set');
PERFORM pgcrier.copy_grants('pgcrier.capture', 'pgcrier.shape');
PERFORM pgcrier.copy_grants('pgcrier.failure', 'pgcrier.watched');
PERFORM pgcrier.copy_grants('pgcrier.failure', 'pgcrier.gap');

-- A captured event on its way into the outbox.
CREATE TYPE pgcrier.captured AS (
    -- These are named after the outbox's columns.
    entity_id text, change_type text, state json, old_state json, pgcrier_text json, pgcrier_types text,
    pgcrier_shape bigint, pgcrier_details text, pgcrier_route jsonb, pgcrier_headers jsonb,
    topic text, key text, payload bytea, headers jsonb, created_at timestamptz,
    -- These are of the row as it was.
    old_id text, old_text json, old_route jsonb,
    -- Whether entity.where holds for the row, whether it did before, and whether it raised an error.
    passes boolean, passed boolean, where_failed boolean
);

DROP FUNCTION IF EXISTS pgcrier.capture_install, pgcrier.snapshot;

-- The real function replaces this one after the steps, and keeps its grants.
CREATE FUNCTION pgcrier.snapshot_initial(capture text, chunk integer, OUT finished boolean, OUT error text)
LANGUAGE sql AS 'SELECT true, NULL';
REVOKE ALL ON FUNCTION pgcrier.snapshot_initial FROM PUBLIC;
DECLARE
    sidecar text;
BEGIN
    FOR sidecar IN SELECT grantee::regrole FROM pg_class, aclexplode(relacl)
                   WHERE oid = 'pgcrier.lease'::regclass AND privilege_type = 'UPDATE' AND grantee NOT IN (0, relowner) LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION pgcrier.snapshot_initial TO %s', sidecar);
    END LOOP;
END;

-- The trigger functions of version 6 call these. They stay until the last one has been replaced.
CREATE FUNCTION pgcrier.capture_retire_version_6() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    IF to_regproc('pgcrier.capture_sql') IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_proc WHERE pronamespace = 'pgcrier'::regnamespace
        AND prorettype = 'trigger'::regtype AND strpos(prosrc, 'pgcrier.capture_sql(') > 0)
    THEN
        DROP FUNCTION IF EXISTS pgcrier.capture_sql, pgcrier.capture_columns,
            pgcrier.column_hash, pgcrier.as_bytea(bytea), pgcrier.as_bytea(anyelement),
            pgcrier.as_time(bigint), pgcrier.as_time(anyelement);
    END IF;
END $$;
PERFORM pgcrier.capture_retire_version_6();
