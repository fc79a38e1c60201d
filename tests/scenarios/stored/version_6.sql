-- A database as release 0.2.0 left it, at version 6, from pg_dump --inserts. The functions that no
-- trigger calls have lost their bodies.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA pgcrier;
CREATE FUNCTION pgcrier.acquire(target regclass, me text, is_watched boolean, lease_ms bigint, new_mapping jsonb, to_kafka boolean, scrubs boolean) RETURNS TABLE(epoch bigint, identity uuid, deaths integer, suspect_through bigint, culprit bigint) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.as_bytea(value anyelement) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$ SELECT pg_catalog.textsend(value::pg_catalog.text) $$;
CREATE FUNCTION pgcrier.as_bytea(value bytea) RETURNS bytea
    LANGUAGE sql IMMUTABLE
    AS $$
    -- A payload of any type, to be stored as bytea.
    SELECT value
$$;
CREATE FUNCTION pgcrier.as_time(value anyelement) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT CASE WHEN pg_catalog.pg_typeof(value) IN ('timestamptz'::regtype, 'timestamp', 'date')
                THEN value::text::timestamptz END
$$;
CREATE FUNCTION pgcrier.as_time(value bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    -- A time, given as one or as milliseconds since 1970. Anything else is null, never an error.
    SELECT CASE WHEN value BETWEEN 0 AND 253402300799999
                THEN pg_catalog.to_timestamp(0) + value * interval '1ms' END
$$;
CREATE FUNCTION pgcrier.backlog(outbox regclass, through bigint, OUT first bigint, OUT last bigint, OUT deliverable boolean) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.bytes(value anyelement) RETURNS text LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.bytes(value bytea) RETURNS bytea LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.capture_017b0e2d() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    SET jit TO 'off'
    AS $$
#variable_conflict use_column
DECLARE
    source regclass := TG_RELID;
    deepest integer := coalesce(nullif(current_setting('pgcrier.trigger_depth', true), ''), '1');
BEGIN
    IF pg_trigger_depth() > deepest THEN
        PERFORM set_config('pgcrier.trigger_depth', pg_trigger_depth()::text, true);
    END IF;
    IF TG_OP = 'TRUNCATE' THEN
        IF 'true' THEN
            EXECUTE pgcrier.capture_sql('{"oid": "21671", "name": "capture_017b0e2d", "stamp": "b98d3b62-19071220", "outbox": "public.outbox", "exclude": ["ssn"], "numbers": {"id": 1, "ssn": 3}, "tracked": ["id"], "truncate": true, "old_state": false}', source, 'DELETE', NULL, source::text, false);
        END IF;
    ELSIF deepest > pg_trigger_depth() OR pgcrier.column_hash(source) IS DISTINCT FROM -400126195820524240 THEN
        EXECUTE pgcrier.capture_sql('{"oid": "21671", "name": "capture_017b0e2d", "stamp": "b98d3b62-19071220", "outbox": "public.outbox", "exclude": ["ssn"], "numbers": {"id": 1, "ssn": 3}, "tracked": ["id"], "truncate": true, "old_state": false}', source, TG_OP, 'new_rows', 'old_rows', deepest > pg_trigger_depth())
        ;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO public.outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Created', '{"id":"integer","n":"integer"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, (SELECT coalesce(s.*) FROM (SELECT r.id, r.n) s) AS whole FROM new_rows r) x;
    ELSIF TG_OP = 'UPDATE' THEN
        INSERT INTO public.outbox (entity_id, change_type, pgcrier_types, state)
        SELECT coalesce(n.id, o.id),
               CASE WHEN n.id IS NULL THEN 'Deleted' WHEN o.id IS NULL THEN 'Created' ELSE 'Updated' END,
               '{"id":"integer","n":"integer"}', coalesce(to_json(n.whole), to_json(o.whole))
        FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, (SELECT coalesce(s.*) FROM (SELECT r.id, r.n) s) AS whole FROM old_rows r) o FULL JOIN (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, (SELECT coalesce(s.*) FROM (SELECT r.id, r.n) s) AS whole FROM new_rows r) n ON o.id = n.id AND o.turn = n.turn
        ORDER BY n.id IS NOT NULL;
    ELSE
        INSERT INTO public.outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Deleted', '{"id":"integer","n":"integer"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, (SELECT coalesce(s.*) FROM (SELECT r.id, r.n) s) AS whole FROM old_rows r) x;
    END IF;
    RETURN NULL;
END$$;
CREATE FUNCTION pgcrier.capture_a899cdc0() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_column
DECLARE
    source regclass := TG_RELID;
    deepest integer := coalesce(nullif(current_setting('pgcrier.trigger_depth', true), ''), '1');
BEGIN
    IF pg_trigger_depth() > deepest THEN
        PERFORM set_config('pgcrier.trigger_depth', pg_trigger_depth()::text, true);
    END IF;
    IF TG_OP = 'TRUNCATE' THEN
        IF 'true' THEN
            EXECUTE pgcrier.capture_sql('{"oid": "21688", "copy": "%2$s::text, %3$s::text, pgcrier.as_bytea(%4$s), jsonb_build_object(''id'', %1$s::text), now()", "name": "capture_a899cdc0", "stamp": "273ac4d5-b802df30", "outbox": "public.routed_pgcrier", "exclude": [], "numbers": {"id": 1, "payload": 4, "aggregateid": 3, "aggregatetype": 2}, "tracked": ["id", "aggregatetype", "aggregateid", "payload"], "truncate": true, "old_state": false}', source, 'DELETE', NULL, source::text, false);
        END IF;
    ELSIF deepest > pg_trigger_depth() OR pgcrier.column_hash(source) IS DISTINCT FROM 989052591038758041 THEN
        EXECUTE pgcrier.capture_sql('{"oid": "21688", "copy": "%2$s::text, %3$s::text, pgcrier.as_bytea(%4$s), jsonb_build_object(''id'', %1$s::text), now()", "name": "capture_a899cdc0", "stamp": "273ac4d5-b802df30", "outbox": "public.routed_pgcrier", "exclude": [], "numbers": {"id": 1, "payload": 4, "aggregateid": 3, "aggregatetype": 2}, "tracked": ["id", "aggregatetype", "aggregateid", "payload"], "truncate": true, "old_state": false}', source, TG_OP, 'new_rows', 'old_rows', deepest > pg_trigger_depth())
        ;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO public.routed_pgcrier (topic, key, payload, headers, created_at) SELECT r.aggregatetype::text, r.aggregateid::text, pgcrier.as_bytea(r.payload), jsonb_build_object('id', r.id::text), now() FROM new_rows r;
    ELSIF TG_OP = 'UPDATE' THEN
        INSERT INTO public.routed_pgcrier (topic, key, payload, headers, created_at) SELECT r.aggregatetype::text, r.aggregateid::text, pgcrier.as_bytea(r.payload), jsonb_build_object('id', r.id::text), now() FROM new_rows r;
    ELSE
        INSERT INTO public.routed_pgcrier (topic, key, payload, headers, created_at) SELECT r.aggregatetype::text, r.aggregateid::text, pgcrier.as_bytea(r.payload), jsonb_build_object('id', r.id::text), now() FROM new_rows r;
    END IF;
    RETURN NULL;
END$_$;
CREATE FUNCTION pgcrier.capture_b36f01e1() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO'
    SET "IntervalStyle" TO 'postgres'
    SET extra_float_digits TO '1'
    SET bytea_output TO 'hex'
    SET jit TO 'off'
    AS $_$
#variable_conflict use_column
DECLARE
    source regclass := pg_partition_root(TG_RELID);
    deepest integer := coalesce(nullif(current_setting('pgcrier.trigger_depth', true), ''), '1');
BEGIN
    IF pg_trigger_depth() > deepest THEN
        PERFORM set_config('pgcrier.trigger_depth', pg_trigger_depth()::text, true);
    END IF;
    IF TG_OP = 'TRUNCATE' THEN
        IF 'true' THEN
            EXECUTE pgcrier.capture_sql('{"oid": "21678", "name": "capture_b36f01e1", "stamp": "47198005-07b6e5b3", "outbox": "public.parted_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": true}', source, 'DELETE', NULL, source::text, false);
        END IF;
    ELSIF deepest > pg_trigger_depth() OR pgcrier.column_hash(source) IS DISTINCT FROM -2047125329921016193 THEN
        EXECUTE pgcrier.capture_sql('{"oid": "21678", "name": "capture_b36f01e1", "stamp": "47198005-07b6e5b3", "outbox": "public.parted_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": true}', source, TG_OP, '(SELECT ($1).*)', '(SELECT ($2).*)', deepest > pg_trigger_depth())
        USING NEW, OLD;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO public.parted_outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Created', '{"id":"integer","n":"integer"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM (SELECT NEW.*) r) x;
    ELSIF TG_OP = 'UPDATE' THEN
        INSERT INTO public.parted_outbox (entity_id, change_type, pgcrier_types, state, old_state)
        SELECT coalesce(n.id, o.id),
               CASE WHEN n.id IS NULL THEN 'Deleted' WHEN o.id IS NULL THEN 'Created' ELSE 'Updated' END,
               '{"id":"integer","n":"integer"}', coalesce(to_json(n.whole), to_json(o.whole)), CASE WHEN n.id IS NOT NULL THEN to_json(o.whole) END
        FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM (SELECT OLD.*) r) o FULL JOIN (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM (SELECT NEW.*) r) n ON o.id = n.id AND o.turn = n.turn
        ORDER BY n.id IS NOT NULL;
    ELSE
        INSERT INTO public.parted_outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Deleted', '{"id":"integer","n":"integer"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM (SELECT OLD.*) r) x;
    END IF;
    RETURN NULL;
END$_$;
CREATE FUNCTION pgcrier.capture_columns(spec jsonb, source regclass, OUT tracked text[], OUT kept text[], OUT keeps_all boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    -- Today's names of the columns that a capture tracks (null for one that is gone), and of those
    -- that it publishes. A column is followed by its number through a rename, or else by its name.
DECLARE
    -- These functions see the present even from an old snapshot; a query of pg_attribute does not.
    names text[] := ARRAY(
        SELECT CASE WHEN has_column_privilege(source, n::int2, 'SELECT') IS NOT NULL THEN
            (pg_identify_object_as_address('pg_class'::regclass, source, n)).object_names[3] END
        FROM generate_series(1, 64 + coalesce((SELECT relnatts FROM pg_class WHERE oid = source), 1600)) n);
    -- A restore gives the table a new oid, and its columns new numbers.
    numbered boolean := source::oid = (spec ->> 'oid')::oid;
BEGIN
    tracked := ARRAY(
        SELECT coalesce(CASE WHEN numbered THEN names[(spec -> 'numbers' ->> name)::int] END,
                        names[array_position(names, name)])
        FROM jsonb_array_elements_text(spec -> 'tracked') name);
    kept := ARRAY(
        SELECT name FROM unnest(names) WITH ORDINALITY AS c(name, n)
        WHERE name IS NOT NULL AND NOT EXISTS (
            SELECT FROM jsonb_array_elements_text(spec -> 'exclude') secret
            WHERE secret = name OR numbered AND (spec -> 'numbers' ->> secret)::int = n));
    keeps_all := cardinality(kept) = cardinality(array_remove(names, NULL));
END $$;
CREATE FUNCTION pgcrier.capture_install(source regclass, outbox regclass, spec jsonb) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.capture_sql(spec jsonb, source regclass, operation text, new_rows text, old_rows text, nested boolean) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    -- The one INSERT that copies a statement's changes into the outbox, for the columns that the
    -- table has now. new_rows and old_rows are SQL for the changed rows.
DECLARE
    c record := pgcrier.capture_columns(spec, source);
    complete boolean := array_position(c.tracked, NULL) IS NULL;
    outbox text := spec ->> 'outbox';
    types text := pgcrier.portable_types(source, c.kept);
    same_key text;
    rows text;
BEGIN
    IF spec ? 'copy' THEN
        -- Without a mapped column the row is kept whole under no topic, which quarantines it.
        RETURN format('INSERT INTO %s (topic, key, payload, headers, created_at) SELECT %s FROM %s r',
            outbox, CASE WHEN complete
                THEN format(spec ->> 'copy',
                            VARIADIC ARRAY(SELECT format('r.%I', name) FROM unnest(c.tracked) name))
                ELSE ''''', NULL, pgcrier.as_bytea(to_json(r.*)), NULL, now()' END, new_rows);
    END IF;
    -- A trigger has changed the table again, and that has been captured first: report the rows as
    -- they are now, so that an older state does not follow a newer one.
    IF nested AND complete THEN
        same_key := (SELECT string_agg(format('r.%1$I = t.%1$I', name), ' AND ') FROM unnest(c.tracked) name);
        new_rows := format('(SELECT t.* FROM %s r JOIN %s t ON %s)', new_rows, source, same_key);
        IF operation = 'DELETE' THEN
            old_rows := format('(SELECT * FROM %s r WHERE NOT EXISTS (SELECT FROM %s t WHERE %s))',
                               old_rows, source, same_key);
        END IF;
    END IF;
    rows := format('SELECT %s AS id, %s AS turn, %s AS whole FROM ', pgcrier.entity_id_sql(c.tracked),
        CASE WHEN complete THEN '0' ELSE 'row_number() OVER ()' END,
        CASE WHEN c.keeps_all THEN 'coalesce(r.*)' ELSE format('(SELECT coalesce(s.*) FROM (SELECT %s) s)',
            (SELECT string_agg(format('r.%I', name), ', ') FROM unnest(c.kept) name)) END);
    IF operation <> 'UPDATE' THEN
        RETURN format('INSERT INTO %s (entity_id, change_type, pgcrier_types, state) '
                      'SELECT id, %L, %L, to_json(whole) FROM (%s%s r) x',
                      outbox, CASE operation WHEN 'INSERT' THEN 'Created' ELSE 'Deleted' END, types, rows,
            CASE operation WHEN 'INSERT' THEN new_rows ELSE old_rows END);
    END IF;
    RETURN format($sql$INSERT INTO %1$s (entity_id, change_type, pgcrier_types, state%5$s)
        SELECT coalesce(n.id, o.id),
               CASE WHEN n.id IS NULL THEN 'Deleted' WHEN o.id IS NULL THEN 'Created' ELSE 'Updated' END,
               %7$L, coalesce(to_json(n.whole), to_json(o.whole))%6$s
        FROM (%2$s%3$s r) o FULL JOIN (%2$s%4$s r) n ON o.id = n.id AND o.turn = n.turn
        ORDER BY n.id IS NOT NULL$sql$,
        outbox, rows, old_rows, new_rows,
        CASE WHEN (spec -> 'old_state')::boolean THEN ', old_state' END,
        CASE WHEN (spec -> 'old_state')::boolean
             THEN ', CASE WHEN n.id IS NOT NULL THEN to_json(o.whole) END' END,
        types);
END $_$;
CREATE FUNCTION pgcrier.column_hash(target regclass) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
    -- Changes with the names and types of a table's columns. Null if the caller's snapshot may be
    -- older than they are.
BEGIN
    RETURN (SELECT bit_xor(hashnameextended(attname, atttypid::bigint * 2048 + attnum))
            FROM pg_attribute WHERE attrelid = target AND attnum > 0
            HAVING current_setting('transaction_isolation') = 'read committed'
                OR bool_and(xmax = 0)
               AND has_column_privilege(target, (max(attnum) + 1)::int2, 'SELECT') IS NULL);
END $$;
CREATE FUNCTION pgcrier.cron_next(expression text, after timestamp with time zone DEFAULT now(), backwards boolean DEFAULT false) RETURNS timestamp with time zone LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.cron_parse(expression text) RETURNS bigint[] LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.discard(outbox regclass, ids bigint[] DEFAULT NULL::bigint[], scrub boolean DEFAULT false) RETURNS SETOF bigint LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.entity_id_sql(key text[]) RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    -- SQL for the entity_id of a row named r: its key as text, or a compact JSON array of several.
    SELECT format('coalesce(%s, '''') COLLATE "C"', CASE count(*)
        WHEN 0 THEN 'NULL'
        WHEN 1 THEN format('r.%I::text', min(name))
        ELSE $s$'[' || $s$ || string_agg(format('coalesce(to_json(r.%I)::text, ''null'')', name),
                                         $s$ || ',' || $s$ ORDER BY n) || $s$ || ']'$s$ END)
    FROM unnest(key) WITH ORDINALITY AS k(name, n) WHERE name IS NOT NULL
$_$;
CREATE FUNCTION pgcrier.expand(outbox regclass, pattern text) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.fail(target regclass, failed_id bigint, failed_event uuid, new_tag text, new_error text, max_attempts integer, first_delay_ms bigint) RETURNS TABLE(attempts integer, quarantined boolean) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.failures(outbox regclass, most bigint DEFAULT NULL::bigint) RETURNS TABLE(id bigint, event_id uuid, topic text, key text, state text, attempts integer, tag text, error text, failed_at timestamp with time zone, next_try_at timestamp with time zone, waiting bigint) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.feed_beat(feed regclass, feed_source text, me text, is_watched boolean, lease_ms bigint, new_lag bigint, new_trouble text, OUT owned boolean, OUT lag bigint) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.feed_register(target regclass, source text, mapping jsonb) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.feed_status(exact_up_to bigint DEFAULT 1000000) RETURNS TABLE(kind text, "table" text, source text, owner text, lag bigint, pending bigint, processing bigint, dead bigint, cause text, stalled_since timestamp with time zone) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.fence(target regclass, me text, my_epoch bigint) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.fill(pattern text, parts jsonb) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.heartbeat(me text, is_watched boolean, is_ready boolean, tables text[], wakes text[], troubles text[]) RETURNS TABLE(ordinal bigint, epoch bigint, vacant boolean, surplus boolean) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_change(inbox regclass, id uuid, token uuid, assignments text, error text DEFAULT NULL::text, delay interval DEFAULT NULL::interval) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_claim(inbox regclass, most integer DEFAULT 10, lease interval DEFAULT '00:00:30'::interval, only_source text DEFAULT NULL::text) RETURNS TABLE(id uuid, claim_token uuid, source text, idempotency_key text, aggregate_id text, event_type text, correlation_id text, payload jsonb, headers jsonb, attempt integer, payload_kind text, raw bytea, suspect boolean) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_complete(inbox regclass, id uuid, token uuid) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_dead(inbox regclass, id uuid, token uuid, error text DEFAULT NULL::text) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.inbox_expand(inbox regclass, pattern text) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_list_dead(inbox regclass) RETURNS TABLE(id uuid, source text, idempotency_key text, aggregate_id text, attempt integer, died_at timestamp with time zone, last_error text) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.inbox_release(inbox regclass, id uuid, token uuid) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.inbox_renew(inbox regclass, id uuid, token uuid, lease interval DEFAULT '00:00:30'::interval) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.inbox_retry(inbox regclass, id uuid, token uuid, error text DEFAULT NULL::text, delay interval DEFAULT NULL::interval) RETURNS text LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.inbox_revive(inbox regclass, ids uuid[] DEFAULT NULL::uuid[]) RETURNS SETOF uuid LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.is_alive(sidecar text, watched boolean, expires_at timestamp with time zone) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.is_gone(sidecar text, watched boolean) RETURNS boolean LANGUAGE sql AS '';
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE pgcrier.lease (
    outbox regclass NOT NULL,
    owner text,
    epoch bigint DEFAULT 0 NOT NULL,
    duration interval,
    expires_at timestamp with time zone,
    watched boolean DEFAULT false NOT NULL,
    wake text,
    trouble text,
    trouble_since timestamp with time zone,
    deaths text[] DEFAULT '{}'::text[] NOT NULL,
    suspect_through bigint
)
WITH (fillfactor='20');
CREATE FUNCTION pgcrier.is_vacant(lease pgcrier.lease, me text) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.mirror_apply(mirror regclass, deleted regclass, ids text[], sequences bigint[], states text[]) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.mirror_grow(mirror regclass, types json, state json) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.pause(outbox regclass) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.portable_type(type oid, modifier integer) RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
    -- A built-in type that holds the JSON form of this one's values, for a mirror elsewhere.
DECLARE
    t pg_type := (SELECT p FROM pg_type p WHERE oid = type);
BEGIN
    RETURN CASE
        WHEN t.typtype = 'd' THEN pgcrier.portable_type(t.typbasetype, t.typtypmod)
        WHEN t.typcategory = 'A' AND t.typname ~ '^_' THEN
            regexp_replace(pgcrier.portable_type(t.typelem, modifier) || '[]', '^jsonb\[\]$|\[\]\[\]$', CASE
                WHEN t.typelem = 'jsonb'::regtype THEN 'jsonb[]'
                WHEN pgcrier.portable_type(t.typelem, modifier) = 'jsonb' THEN 'jsonb' ELSE '[]' END)
        WHEN t.typtype = 'c' OR t.typcategory = 'A' THEN 'jsonb'
        WHEN t.typnamespace = 'pg_catalog'::regnamespace
            AND t.typname !~ '^reg|^pg_|^char$' THEN format_type(type, modifier)
        WHEN EXISTS (SELECT FROM pg_cast WHERE castsource = type AND casttarget = 'json'::regtype) THEN 'jsonb'
        ELSE 'text' END;
END $_$;
CREATE FUNCTION pgcrier.portable_types(source regclass, captured text[] DEFAULT NULL::text[]) RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    -- A compact JSON object of the types in an event's state: of a table's captured columns, or
    -- without those of an outbox's state_ columns.
    SELECT '{' || string_agg(to_json(CASE WHEN captured IS NULL THEN substr(attname, 7) ELSE attname END)::text
                             || ':' || to_json(pgcrier.portable_type(atttypid, atttypmod))::text,
                             ',' ORDER BY attnum) || '}'
    FROM pg_attribute
    WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
      AND coalesce(attname = ANY (captured), starts_with(attname, 'state_'))
$$;
CREATE FUNCTION pgcrier.record(outbox regclass, change_type text, state jsonb, correlation_id uuid DEFAULT NULL::uuid) RETURNS integer LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.refuse(code text, message text) RETURNS boolean LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.register(outbox regclass, mapping jsonb) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.release(target regclass, me text) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.resume(outbox regclass) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.retry(outbox regclass, ids bigint[] DEFAULT NULL::bigint[]) RETURNS SETOF bigint LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.ring() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    PERFORM pg_notify('pgcrier', CASE TG_LEVEL WHEN 'ROW' THEN pg_partition_root(TG_RELID)::oid
                                 ELSE TG_RELID END::text);
    RETURN NULL;
END $$;
CREATE FUNCTION pgcrier.rows(outbox regclass, id bigint DEFAULT NULL::bigint, key text DEFAULT NULL::text, most integer DEFAULT 100) RETURNS TABLE(row_id bigint, event_id uuid, row_key text, topic text, state text, created_at timestamp with time zone, published_at timestamp with time zone, attempts integer, next_try_at timestamp with time zone, tag text, error text, waits_for bigint) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.schedule_add(name text, cron text, outbox regclass, event json DEFAULT '{}'::json, tenant text DEFAULT NULL::text, at timestamp with time zone DEFAULT NULL::timestamp with time zone) RETURNS timestamp with time zone LANGUAGE plpgsql AS '';
CREATE TABLE pgcrier.schedule (
    tenant text DEFAULT ''::text NOT NULL,
    name text NOT NULL,
    outbox regclass NOT NULL,
    cron text,
    event json NOT NULL,
    next_at timestamp with time zone NOT NULL,
    try_at timestamp with time zone NOT NULL,
    fired_at timestamp with time zone,
    last_error text
);
CREATE FUNCTION pgcrier.schedule_advance(target regclass, jobs pgcrier.schedule[]) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.schedule_emit(target regclass, jobs pgcrier.schedule[]) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.schedule_fire(target regclass, OUT fired integer, OUT failed integer, OUT next_in bigint) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.schedule_list(only_tenant text DEFAULT NULL::text) RETURNS TABLE(name text, tenant text, cron text, outbox text, next_at timestamp with time zone, fired_at timestamp with time zone, last_error text) LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.schedule_remove(name text, tenant text DEFAULT NULL::text) RETURNS boolean LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.snapshot(outbox regclass, chunk integer DEFAULT 1000, OUT emitted bigint, OUT finished boolean) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.status(outboxes regclass[] DEFAULT NULL::regclass[], exact_up_to bigint DEFAULT 1000000) RETURNS TABLE("table" text, owner text, paused boolean, wake text, pending bigint, processing bigint, failed bigint, quarantined bigint, estimated boolean, oldest_pending_seconds double precision, newest_id bigint, cause text, stalled_since timestamp with time zone) LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.tidy(target regclass, first_id bigint, last_id bigint) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.try_jsonb(bytes bytea) RETURNS jsonb LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.wake(outbox regclass) RETURNS void LANGUAGE sql AS '';
CREATE TABLE pgcrier.capture (
    outbox regclass NOT NULL,
    source regclass NOT NULL,
    spec jsonb NOT NULL,
    snapshot_after text[],
    snapshot_rows bigint DEFAULT 0 NOT NULL
);
CREATE TABLE pgcrier.claim (
    id bigint NOT NULL,
    outbox regclass NOT NULL,
    epoch bigint NOT NULL,
    ids bigint[] NOT NULL,
    event_ids uuid[],
    survived boolean DEFAULT false NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000', vacuum_truncate='false', toast.autovacuum_vacuum_scale_factor='0', toast.autovacuum_vacuum_threshold='2000', toast.vacuum_truncate='false');
ALTER TABLE ONLY pgcrier.claim ALTER COLUMN ids SET STORAGE EXTERNAL;
ALTER TABLE ONLY pgcrier.claim ALTER COLUMN event_ids SET STORAGE EXTERNAL;
CREATE TABLE pgcrier.discarded (
    id bigint NOT NULL,
    outbox regclass NOT NULL,
    row_id bigint NOT NULL,
    event_id uuid,
    topic text,
    key text,
    attempts integer NOT NULL,
    tag text NOT NULL,
    error text NOT NULL,
    content json,
    discarded_at timestamp with time zone DEFAULT now() NOT NULL,
    discarded_by text DEFAULT SESSION_USER NOT NULL
);
ALTER TABLE pgcrier.discarded ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME pgcrier.discarded_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE pgcrier.failure (
    outbox regclass NOT NULL,
    row_id bigint NOT NULL,
    event_id uuid,
    lane bigint,
    topic text,
    key text,
    attempts integer NOT NULL,
    next_try_at timestamp with time zone,
    tag text NOT NULL,
    error text NOT NULL,
    failed_at timestamp with time zone DEFAULT now() NOT NULL,
    announced boolean DEFAULT false NOT NULL
);
CREATE TABLE pgcrier.feed (
    target regclass NOT NULL,
    source text NOT NULL,
    mapping jsonb NOT NULL,
    owner text,
    watched boolean DEFAULT false NOT NULL,
    expires_at timestamp with time zone,
    lag bigint,
    trouble text,
    trouble_since timestamp with time zone
)
WITH (fillfactor='20');
CREATE UNLOGGED TABLE pgcrier.incarnation (
    outbox regclass NOT NULL,
    epoch bigint NOT NULL
);
CREATE TABLE pgcrier.outbox (
    outbox regclass NOT NULL,
    identity uuid DEFAULT gen_random_uuid() NOT NULL,
    mapping jsonb NOT NULL,
    revision bigint DEFAULT 0 NOT NULL,
    paused_at timestamp with time zone,
    reached_kafka boolean DEFAULT false NOT NULL,
    scrubbed boolean DEFAULT false NOT NULL
);
CREATE TABLE pgcrier.sidecar (
    name text NOT NULL,
    outboxes regclass[] NOT NULL,
    watched boolean NOT NULL,
    expires_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');
CREATE TABLE pgcrier.version (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.copy (
    pgcrier_entity_id text NOT NULL,
    pgcrier_sequence bigint NOT NULL
);
CREATE TABLE public.copy_deleted (
    entity_id text NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE public.copy_offsets (
    source text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    next_offset bigint NOT NULL
);
CREATE TABLE public.events (
    id bigint NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    topic text,
    key text,
    payload json,
    headers jsonb,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    published boolean DEFAULT false NOT NULL,
    published_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000', vacuum_index_cleanup='on', vacuum_truncate='false');
ALTER TABLE public.events ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.inbox (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    source text NOT NULL,
    idempotency_key text NOT NULL,
    aggregate_id text,
    event_type text,
    correlation_id text,
    last_error text,
    payload jsonb NOT NULL,
    headers jsonb DEFAULT '{}'::jsonb NOT NULL,
    consumption text DEFAULT 'pull'::text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    claimed_at timestamp with time zone,
    lease_expires_at timestamp with time zone,
    processed_at timestamp with time zone,
    claim_token uuid,
    sequence bigint NOT NULL,
    payload_kind text DEFAULT 'json'::text NOT NULL,
    raw bytea
);
CREATE TABLE public.inbox_offsets (
    source text NOT NULL,
    topic text NOT NULL,
    partition integer NOT NULL,
    next_offset bigint NOT NULL
);
ALTER TABLE public.inbox ALTER COLUMN sequence ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.inbox_sequence_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outbox (
    id bigint NOT NULL,
    entity_id text NOT NULL,
    change_type character varying(10) NOT NULL,
    "timestamp" timestamp with time zone DEFAULT now() NOT NULL,
    published boolean DEFAULT false NOT NULL,
    version integer DEFAULT 1 NOT NULL,
    correlation_id uuid DEFAULT gen_random_uuid() NOT NULL,
    entity_type text DEFAULT 'outbox'::text NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    published_at timestamp with time zone,
    state json,
    pgcrier_types text
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000', vacuum_index_cleanup='on', vacuum_truncate='false');
ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.parted (
    id integer NOT NULL,
    n integer
)
PARTITION BY HASH (id);
CREATE TABLE public.parted_0 (
    id integer NOT NULL,
    n integer
);
CREATE TABLE public.parted_outbox (
    id bigint NOT NULL,
    entity_id text NOT NULL,
    change_type character varying(10) NOT NULL,
    "timestamp" timestamp with time zone DEFAULT now() NOT NULL,
    published boolean DEFAULT false NOT NULL,
    version integer DEFAULT 1 NOT NULL,
    correlation_id uuid DEFAULT gen_random_uuid() NOT NULL,
    entity_type text DEFAULT 'parted'::text NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    published_at timestamp with time zone,
    state json,
    pgcrier_types text,
    old_state json
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000', vacuum_index_cleanup='on', vacuum_truncate='false');
ALTER TABLE public.parted_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.parted_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.routed (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    aggregatetype text,
    aggregateid text,
    payload text
);
CREATE TABLE public.routed_pgcrier (
    id bigint NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    topic text,
    key text,
    payload bytea,
    headers jsonb,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    published boolean DEFAULT false NOT NULL,
    published_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000', vacuum_index_cleanup='on', vacuum_truncate='false');
ALTER TABLE public.routed_pgcrier ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.routed_pgcrier_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.t (
    id integer NOT NULL,
    n integer,
    ssn text
);
ALTER TABLE ONLY public.parted ATTACH PARTITION public.parted_0 FOR VALUES WITH (modulus 1, remainder 0);
INSERT INTO pgcrier.capture VALUES ('public.outbox', 'public.t', '{"oid": "21671", "name": "capture_017b0e2d", "stamp": "b98d3b62-19071220", "outbox": "public.outbox", "exclude": ["ssn"], "numbers": {"id": 1, "ssn": 3}, "tracked": ["id"], "truncate": true, "old_state": false}', NULL, 0);
INSERT INTO pgcrier.capture VALUES ('public.parted_outbox', 'public.parted', '{"oid": "21678", "name": "capture_b36f01e1", "stamp": "47198005-07b6e5b3", "outbox": "public.parted_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": true}', NULL, 0);
INSERT INTO pgcrier.capture VALUES ('public.routed_pgcrier', 'public.routed', '{"oid": "21688", "copy": "%2$s::text, %3$s::text, pgcrier.as_bytea(%4$s), jsonb_build_object(''id'', %1$s::text), now()", "name": "capture_a899cdc0", "stamp": "273ac4d5-b802df30", "outbox": "public.routed_pgcrier", "exclude": [], "numbers": {"id": 1, "payload": 4, "aggregateid": 3, "aggregatetype": 2}, "tracked": ["id", "aggregatetype", "aggregateid", "payload"], "truncate": true, "old_state": false}', NULL, 0);
INSERT INTO pgcrier.feed VALUES ('public.inbox', 'stored', '{"id": "\"id\"", "raw": "\"raw\"", "kind": "inbox", "lane": "hashtextextended(\"aggregate_id\", hashtextextended(\"source\", 0))", "live": "\"state\" IN (''pending'', ''processing'')", "state": "\"state\"", "table": "\"public\".\"inbox\"", "source": "\"source\"", "attempt": "\"attempt\"", "headers": "\"headers\"", "offsets": "\"public\".\"inbox_offsets\"", "payload": "\"payload\"", "sequence": "\"sequence\"", "claimed_at": "\"claimed_at\"", "created_at": "\"created_at\"", "event_type": "\"event_type\"", "last_error": "\"last_error\"", "updated_at": "\"updated_at\"", "claim_token": "\"claim_token\"", "consumption": "\"consumption\"", "aggregate_id": "\"aggregate_id\"", "max_attempts": "6", "payload_kind": "\"payload_kind\"", "processed_at": "\"processed_at\"", "scheduled_at": "\"scheduled_at\"", "correlation_id": "\"correlation_id\"", "idempotency_key": "\"idempotency_key\"", "lease_expires_at": "\"lease_expires_at\""}', NULL, false, NULL, NULL, NULL, NULL);
INSERT INTO pgcrier.feed VALUES ('public.copy', '', '{"kind": "mirror", "table": "\"public\".\"copy\"", "offsets": "\"public\".\"copy_offsets\""}', NULL, false, NULL, NULL, NULL, NULL);
INSERT INTO pgcrier.lease VALUES ('public.outbox', NULL, 0, NULL, NULL, false, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.lease VALUES ('public.parted_outbox', NULL, 0, NULL, NULL, false, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.lease VALUES ('public.routed_pgcrier', NULL, 0, NULL, NULL, false, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.lease VALUES ('public.events', NULL, 0, NULL, NULL, false, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.outbox VALUES ('public.outbox', '78f94a4a-9aa8-48c3-b7eb-2ba8041bf1a3', '{"id": "\"id\"", "key": "((entity_id)::text COLLATE \"C\")", "lane": "hashtextextended(((entity_id)::text COLLATE \"C\"), hashtextextended((coalesce(''stored'', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(NULL) s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"outbox\"", "topic": "(coalesce(''stored'', '''') COLLATE \"C\")", "layout": "entity", "pending": "(NOT published)", "encoding": "0 0 0 0 (coalesce(''stored'', '''') COLLATE \"C\") ((entity_id)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "(NOT published)", "scrubbed": "true AND num_nulls(\"state\") = 1", "tombstone": "false", "created_at": "(\"timestamp\")::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (\"timestamp\")::timestamptz)", "published_at": "(published_at)::timestamptz"}', 0, NULL, false, false);
INSERT INTO pgcrier.outbox VALUES ('public.parted_outbox', 'be8f836e-7d4b-4aec-b4b7-c79134aba426', '{"id": "\"id\"", "key": "((entity_id)::text COLLATE \"C\")", "lane": "hashtextextended(((entity_id)::text COLLATE \"C\"), hashtextextended((coalesce(''stored'', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(NULL) s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"parted_outbox\"", "topic": "(coalesce(''stored'', '''') COLLATE \"C\")", "layout": "entity", "pending": "(NOT published)", "encoding": "0 0 0 0 (coalesce(''stored'', '''') COLLATE \"C\") ((entity_id)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "(NOT published)", "scrubbed": "true AND num_nulls(\"state\") = 1 AND num_nulls(\"old_state\") = 1", "tombstone": "false", "created_at": "(\"timestamp\")::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (\"timestamp\")::timestamptz)", "published_at": "(published_at)::timestamptz"}', 0, NULL, false, false);
INSERT INTO pgcrier.outbox VALUES ('public.routed_pgcrier', 'ea8b109a-c193-4507-afb3-1800d5d7c1ac', '{"id": "\"id\"", "key": "((key)::text COLLATE \"C\")", "lane": "hashtextextended(((key)::text COLLATE \"C\"), hashtextextended((coalesce((topic\n)::text, '''', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(NULL) s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"routed_pgcrier\"", "topic": "(coalesce((topic\n)::text, '''', '''') COLLATE \"C\")", "layout": "debezium", "pending": "(NOT published)", "encoding": "2 0 0 0 (coalesce((topic\n)::text, '''', '''') COLLATE \"C\") ((key)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "(NOT published)", "scrubbed": "true AND num_nulls(\"payload\") = 1 AND num_nulls(\"headers\") = 1", "tombstone": "(payload) IS NULL", "created_at": "(created_at)::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (created_at)::timestamptz)", "published_at": "(published_at)::timestamptz"}', 0, NULL, false, false);
INSERT INTO pgcrier.outbox VALUES ('public.events', '59f5b80c-74ce-49b1-b9a9-1dde96fb5ae2', '{"id": "\"id\"", "key": "((key)::text COLLATE \"C\")", "lane": "hashtextextended(((key)::text COLLATE \"C\"), hashtextextended((coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(NULL) s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"events\"", "topic": "(coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\")", "layout": "events", "pending": "(NOT published)", "encoding": "1 0 0 0 (coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\") ((key)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "(NOT published)", "scrubbed": "true AND num_nulls(\"payload\") = 1 AND num_nulls(\"headers\") = 1", "tombstone": "(payload) IS NULL", "created_at": "(created_at)::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (created_at)::timestamptz)", "published_at": "(published_at)::timestamptz"}', 0, NULL, false, false);
INSERT INTO pgcrier.version VALUES (1, '2027-01-04 13:16:36.423738+00');
INSERT INTO pgcrier.version VALUES (2, '2027-01-04 13:16:36.423738+00');
INSERT INTO pgcrier.version VALUES (3, '2027-01-04 13:16:36.423738+00');
INSERT INTO pgcrier.version VALUES (4, '2027-01-04 13:16:36.423738+00');
INSERT INTO pgcrier.version VALUES (5, '2027-01-04 13:16:36.423738+00');
INSERT INTO pgcrier.version VALUES (6, '2027-01-04 13:16:36.423738+00');
INSERT INTO public.events OVERRIDING SYSTEM VALUE VALUES (1, '2c16df21-12d8-4b1e-99e6-35832f2cebf7', NULL, 'k', '12.50', NULL, '2027-01-04 13:16:36.551956+00', false, NULL);
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (1, '1000', 'Created', '2027-01-04 13:16:36.544768+00', false, 1, '97fcf5ed-457e-44e7-acdc-3d9546a304bb', 'outbox', '4edb8d87-88ed-4e7d-83e9-1ab7c135ea69', NULL, '{"id":1000,"n":1}', '{"id":"integer","n":"integer"}');
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (2, '1001', 'Created', '2027-01-04 13:16:36.544768+00', false, 1, 'c2eb8cb9-eafd-4415-9f7e-ce03dc8698a5', 'outbox', '07b2c4e9-45d2-48bf-8ae4-2411b16c2131', NULL, '{"id":1001,"n":1}', '{"id":"integer","n":"integer"}');
INSERT INTO public.parted_0 VALUES (1000, 1);
INSERT INTO public.parted_outbox OVERRIDING SYSTEM VALUE VALUES (1, '1000', 'Created', '2027-01-04 13:16:36.549685+00', false, 1, '09381722-ec4e-476d-ad85-d1a9427a2816', 'parted', '035cbdb0-294d-4058-8031-b58ae7dc3572', NULL, '{"id":1000,"n":1}', '{"id":"integer","n":"integer"}', NULL);
INSERT INTO public.routed VALUES ('9a927856-a14e-4f23-99b8-74eb927ed139', 'stored', 'a', 'one');
INSERT INTO public.routed_pgcrier OVERRIDING SYSTEM VALUE VALUES (1, 'd4c21a66-2a4d-435d-8f7a-98808c117bb0', 'stored', 'a', '\x6f6e65', '{"id": "9a927856-a14e-4f23-99b8-74eb927ed139"}', '2027-01-04 13:16:36.550889+00', false, NULL);
INSERT INTO public.t VALUES (1000, 1, 'secret');
INSERT INTO public.t VALUES (1001, 1, 'secret');
SELECT pg_catalog.setval('pgcrier.discarded_id_seq', 1, false);
SELECT pg_catalog.setval('public.events_id_seq', 1, true);
SELECT pg_catalog.setval('public.inbox_sequence_seq', 1, false);
SELECT pg_catalog.setval('public.outbox_id_seq', 2, true);
SELECT pg_catalog.setval('public.parted_outbox_id_seq', 1, true);
SELECT pg_catalog.setval('public.routed_pgcrier_id_seq', 1, true);
ALTER TABLE ONLY pgcrier.capture
    ADD CONSTRAINT capture_pkey PRIMARY KEY (outbox);
ALTER TABLE ONLY pgcrier.claim
    ADD CONSTRAINT claim_pkey PRIMARY KEY (id);
ALTER TABLE ONLY pgcrier.discarded
    ADD CONSTRAINT discarded_pkey PRIMARY KEY (id);
ALTER TABLE ONLY pgcrier.failure
    ADD CONSTRAINT failure_pkey PRIMARY KEY (outbox, row_id);
ALTER TABLE ONLY pgcrier.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (target, source);
ALTER TABLE ONLY pgcrier.incarnation
    ADD CONSTRAINT incarnation_pkey PRIMARY KEY (outbox);
ALTER TABLE ONLY pgcrier.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (outbox);
ALTER TABLE ONLY pgcrier.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (outbox);
ALTER TABLE ONLY pgcrier.schedule
    ADD CONSTRAINT schedule_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY pgcrier.sidecar
    ADD CONSTRAINT sidecar_pkey PRIMARY KEY (name);
ALTER TABLE ONLY pgcrier.version
    ADD CONSTRAINT version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.copy_deleted
    ADD CONSTRAINT copy_deleted_pkey PRIMARY KEY (entity_id);
ALTER TABLE ONLY public.copy_offsets
    ADD CONSTRAINT copy_offsets_pkey PRIMARY KEY (source, topic, partition);
ALTER TABLE ONLY public.copy
    ADD CONSTRAINT copy_pkey PRIMARY KEY (pgcrier_entity_id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.inbox_offsets
    ADD CONSTRAINT inbox_offsets_pkey PRIMARY KEY (source, topic, partition);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parted
    ADD CONSTRAINT parted_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parted_0
    ADD CONSTRAINT parted_0_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.parted_outbox
    ADD CONSTRAINT parted_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routed_pgcrier
    ADD CONSTRAINT routed_pgcrier_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.routed
    ADD CONSTRAINT routed_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.t
    ADD CONSTRAINT t_pkey PRIMARY KEY (id);
CREATE INDEX discarded_outbox_row_id_idx ON pgcrier.discarded USING btree (outbox, row_id);
CREATE INDEX failure_lane_idx ON pgcrier.failure USING btree (lane);
CREATE INDEX failure_next_try_at_idx ON pgcrier.failure USING btree (next_try_at) WHERE (next_try_at IS NOT NULL);
CREATE INDEX schedule_outbox_next_at_idx ON pgcrier.schedule USING btree (outbox, next_at) WHERE (last_error IS NOT NULL);
CREATE INDEX schedule_outbox_try_at_idx ON pgcrier.schedule USING btree (outbox, try_at);
CREATE INDEX events_id_idx ON public.events USING btree (id) WHERE (NOT published);
CREATE UNIQUE INDEX inbox_source_idempotency_key_idx ON public.inbox USING btree (source, idempotency_key);
CREATE INDEX outbox_id_idx ON public.outbox USING btree (id) WHERE (NOT published);
CREATE INDEX parted_outbox_id_idx ON public.parted_outbox USING btree (id) WHERE (NOT published);
CREATE INDEX pgcrier_9964548a_0405690e_ab69b837 ON public.inbox USING btree (sequence) WHERE (state = 'dead'::text);
CREATE INDEX pgcrier_9964548a_1f22dc57_2ba94685 ON public.inbox USING btree (hashtextextended(aggregate_id, hashtextextended(source, (0)::bigint)), sequence) WHERE (state = ANY (ARRAY['pending'::text, 'processing'::text]));
CREATE INDEX pgcrier_9964548a_8c524b5f_bd60a06c ON public.inbox USING btree (lease_expires_at) WHERE (state = 'processing'::text);
CREATE INDEX pgcrier_9964548a_c1b15d4d_b21e218d ON public.inbox USING btree (scheduled_at) WHERE (state = 'pending'::text);
CREATE INDEX routed_pgcrier_id_idx ON public.routed_pgcrier USING btree (id) WHERE (NOT published);
ALTER INDEX public.parted_pkey ATTACH PARTITION public.parted_0_pkey;
CREATE TRIGGER pgcrier_capture_017b0e2d_delete AFTER DELETE ON public.t REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_017b0e2d();
ALTER TABLE public.t ENABLE ALWAYS TRIGGER pgcrier_capture_017b0e2d_delete;
CREATE TRIGGER pgcrier_capture_017b0e2d_insert AFTER INSERT ON public.t REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_017b0e2d();
ALTER TABLE public.t ENABLE ALWAYS TRIGGER pgcrier_capture_017b0e2d_insert;
CREATE TRIGGER pgcrier_capture_017b0e2d_truncate BEFORE TRUNCATE ON public.t FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_017b0e2d();
ALTER TABLE public.t ENABLE ALWAYS TRIGGER pgcrier_capture_017b0e2d_truncate;
CREATE TRIGGER pgcrier_capture_017b0e2d_update AFTER UPDATE ON public.t REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_017b0e2d();
ALTER TABLE public.t ENABLE ALWAYS TRIGGER pgcrier_capture_017b0e2d_update;
CREATE TRIGGER pgcrier_capture_a899cdc0_insert AFTER INSERT ON public.routed REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_a899cdc0();
ALTER TABLE public.routed ENABLE ALWAYS TRIGGER pgcrier_capture_a899cdc0_insert;
CREATE TRIGGER pgcrier_capture_b36f01e1_delete AFTER DELETE ON public.parted FOR EACH ROW EXECUTE FUNCTION pgcrier.capture_b36f01e1();
ALTER TABLE public.parted ENABLE ALWAYS TRIGGER pgcrier_capture_b36f01e1_delete;
CREATE TRIGGER pgcrier_capture_b36f01e1_insert AFTER INSERT ON public.parted FOR EACH ROW EXECUTE FUNCTION pgcrier.capture_b36f01e1();
ALTER TABLE public.parted ENABLE ALWAYS TRIGGER pgcrier_capture_b36f01e1_insert;
CREATE TRIGGER pgcrier_capture_b36f01e1_truncate BEFORE TRUNCATE ON public.parted FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_b36f01e1();
ALTER TABLE public.parted ENABLE ALWAYS TRIGGER pgcrier_capture_b36f01e1_truncate;
CREATE TRIGGER pgcrier_capture_b36f01e1_update AFTER UPDATE ON public.parted FOR EACH ROW EXECUTE FUNCTION pgcrier.capture_b36f01e1();
ALTER TABLE public.parted ENABLE ALWAYS TRIGGER pgcrier_capture_b36f01e1_update;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.events FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.events'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.events ENABLE ALWAYS TRIGGER pgcrier_doorbell;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.outbox FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.outbox'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.outbox ENABLE ALWAYS TRIGGER pgcrier_doorbell;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.parted_outbox FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.parted_outbox'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.parted_outbox ENABLE ALWAYS TRIGGER pgcrier_doorbell;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.routed_pgcrier FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.routed_pgcrier'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.routed_pgcrier ENABLE ALWAYS TRIGGER pgcrier_doorbell;
ALTER TABLE ONLY pgcrier.capture
    ADD CONSTRAINT capture_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
ALTER TABLE ONLY pgcrier.discarded
    ADD CONSTRAINT discarded_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
ALTER TABLE ONLY pgcrier.failure
    ADD CONSTRAINT failure_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
ALTER TABLE ONLY pgcrier.incarnation
    ADD CONSTRAINT incarnation_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
ALTER TABLE ONLY pgcrier.lease
    ADD CONSTRAINT lease_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
ALTER TABLE ONLY pgcrier.schedule
    ADD CONSTRAINT schedule_outbox_fkey FOREIGN KEY (outbox) REFERENCES pgcrier.outbox(outbox) ON DELETE CASCADE;
REVOKE ALL ON FUNCTION pgcrier.capture_017b0e2d() FROM PUBLIC;
REVOKE ALL ON FUNCTION pgcrier.capture_a899cdc0() FROM PUBLIC;
REVOKE ALL ON FUNCTION pgcrier.capture_b36f01e1() FROM PUBLIC;
