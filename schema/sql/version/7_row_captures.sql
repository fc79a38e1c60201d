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

-- The column types of captured events, once for each shape that a table has had.
CREATE TABLE pgcrier.shape (
    id    bigint PRIMARY KEY, -- a hash of the types
    types text NOT NULL
);

-- What held for a capture when it was last looked at; see pgcrier.capture_facts(). It is kept by
-- the capture's name, so that it outlives the outbox.
CREATE TABLE pgcrier.watched (
    capture text PRIMARY KEY,
    facts   jsonb NOT NULL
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

PERFORM pgcrier.copy_grants('pgcrier.capture', 'pgcrier.shape');
PERFORM pgcrier.copy_grants('pgcrier.failure', 'pgcrier.watched');
PERFORM pgcrier.copy_grants('pgcrier.failure', 'pgcrier.gap');

-- A captured event on its way into the outbox. All but old_id are named after the outbox's columns.
CREATE TYPE pgcrier.captured AS (
    entity_id text, old_id text, change_type text, state json, old_state json, pgcrier_text json,
    pgcrier_types text, pgcrier_shape bigint,
    topic text, key text, payload bytea, headers jsonb, created_at timestamptz
);

DROP FUNCTION IF EXISTS pgcrier.capture_install;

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
