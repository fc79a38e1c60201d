-- A migration locks this view. Unlike an advisory lock, that takes a privilege; and unlike a table,
-- VACUUM and ANALYZE never wait for it. The migration that applies this step has usually made it already.
IF to_regclass('pgcrier.migration') IS NULL THEN
    CREATE VIEW pgcrier.migration AS SELECT;
END IF;
PERFORM pgcrier.copy_grants('pgcrier.claim', 'pgcrier.migration');

-- Declared tables that a sidecar cannot start on. They go by name, since a table may be missing.
CREATE TABLE pgcrier.fault (
    name       text,
    source     text,          -- of an inbox; otherwise ''
    kind       text NOT NULL, -- outbox, inbox or mirror
    cause      text NOT NULL,
    since      timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (name, source)
);
PERFORM pgcrier.copy_grants('pgcrier.claim', 'pgcrier.fault');

-- Whether pgcrier created the table. It is null until the next registration.
ALTER TABLE pgcrier.outbox ADD made boolean;
DROP FUNCTION IF EXISTS pgcrier.register(regclass, jsonb);

-- The sidecar's role could write the mappings until this step, so no SQL in them is kept. What the
-- application's own calls need stays, if it is a name and nothing more.
UPDATE pgcrier.outbox o SET mapping = (
    SELECT coalesce(jsonb_object_agg(key, value), '{}')
    FROM jsonb_each(CASE jsonb_typeof(mapping) WHEN 'object' THEN mapping END)
    WHERE key IN ('table', 'layout', 'encoding', 'source_key') OR key = 'source_table' AND EXISTS (
        SELECT FROM pg_class s JOIN pg_namespace n ON n.oid = s.relnamespace
        WHERE s.relkind IN ('r', 'p') AND s.relowner = (SELECT relowner FROM pg_class WHERE oid = o.outbox)
          AND value #>> '{}' = format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""'))));
DELETE FROM pgcrier.feed WHERE jsonb_typeof(mapping) <> 'object'
    OR NOT EXISTS (SELECT FROM pg_class WHERE oid = target AND relkind IN ('r', 'p'));
UPDATE pgcrier.feed SET mapping = (
    SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each_text(mapping)
    WHERE value ~ '^(inbox|mirror|\d+|"([^"]|"")+"(\."([^"]|"")+")?)$');
UPDATE pgcrier.feed SET mapping = mapping || jsonb_build_object(
    'lane', format('hashtextextended(%s, hashtextextended(%s, 0))', mapping ->> 'aggregate_id', mapping ->> 'source'),
    'live', format('%s IN (''pending'', ''processing'')', mapping ->> 'state'))
WHERE mapping ->> 'kind' = 'inbox';

ALTER TABLE pgcrier.schedule ADD timezone text NOT NULL DEFAULT 'UTC'; -- of the cron expression
DROP FUNCTION IF EXISTS pgcrier.cron_next(text, timestamptz, boolean), pgcrier.schedule_list(text),
                        pgcrier.schedule_add(text, text, regclass, json, text, timestamptz);

-- The real functions replace these two after the steps.
CREATE FUNCTION pgcrier.guard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION pgcrier.schedule_guard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(NEW, OLD); END';
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OF outbox, mapping, made ON pgcrier.outbox
FOR EACH ROW EXECUTE FUNCTION pgcrier.guard('outbox', 'mapping', 'made');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OF target, source, mapping ON pgcrier.feed
FOR EACH ROW EXECUTE FUNCTION pgcrier.guard('target', 'source', 'mapping');
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OF outbox, source, spec ON pgcrier.capture
FOR EACH ROW EXECUTE FUNCTION pgcrier.guard('outbox', 'source', 'spec');
CREATE TRIGGER guard_new BEFORE INSERT OR UPDATE OF tenant, name, outbox, cron, timezone, event, next_at ON pgcrier.schedule
FOR EACH ROW WHEN (NOT has_table_privilege(NEW.outbox, 'INSERT') OR row_security_active(NEW.outbox))
EXECUTE FUNCTION pgcrier.schedule_guard();
CREATE TRIGGER guard_early BEFORE UPDATE OF try_at ON pgcrier.schedule
FOR EACH ROW WHEN (NEW.try_at < NEW.next_at) EXECUTE FUNCTION pgcrier.schedule_guard();
CREATE TRIGGER guard_old BEFORE DELETE OR UPDATE OF outbox ON pgcrier.schedule
FOR EACH ROW WHEN (NOT has_any_column_privilege(OLD.outbox, 'INSERT'))
EXECUTE FUNCTION pgcrier.schedule_guard();
