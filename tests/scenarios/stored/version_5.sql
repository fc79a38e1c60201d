-- A database as release 0.1.0 left it, at version 5, from pg_dump --inserts. The functions that a
-- migration replaces have lost their bodies.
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
CREATE FUNCTION pgcrier.as_bytea(value anyelement) RETURNS bytea LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.as_bytea(value bytea) RETURNS bytea LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.as_time(value anyelement) RETURNS timestamp with time zone LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.as_time(value bigint) RETURNS timestamp with time zone LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.backlog(outbox regclass, through bigint, OUT first bigint, OUT last bigint, OUT deliverable boolean) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.bytes(value anyelement) RETURNS text LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.bytes(value bytea) RETURNS bytea LANGUAGE sql AS '';
CREATE FUNCTION pgcrier.capture_2a58cd24() RETURNS trigger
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
            EXECUTE pgcrier.capture_sql('{"oid": "37417", "name": "capture_2a58cd24", "stamp": "b6afdf8c-07d176ad", "outbox": "public.orders_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": false}', source, 'DELETE', NULL, source::text, false);
        END IF;
    ELSIF deepest > pg_trigger_depth() OR pgcrier.column_hash(source) IS DISTINCT FROM -5569077485098406030 THEN
        EXECUTE pgcrier.capture_sql('{"oid": "37417", "name": "capture_2a58cd24", "stamp": "b6afdf8c-07d176ad", "outbox": "public.orders_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": false}', source, TG_OP, 'new_rows', 'old_rows', deepest > pg_trigger_depth())
        ;
    ELSIF TG_OP = 'INSERT' THEN
        INSERT INTO public.orders_outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Created', '{"id":"integer","total":"numeric"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM new_rows r) x;
    ELSIF TG_OP = 'UPDATE' THEN
        INSERT INTO public.orders_outbox (entity_id, change_type, pgcrier_types, state)
        SELECT coalesce(n.id, o.id),
               CASE WHEN n.id IS NULL THEN 'Deleted' WHEN o.id IS NULL THEN 'Created' ELSE 'Updated' END,
               '{"id":"integer","total":"numeric"}', coalesce(to_json(n.whole), to_json(o.whole))
        FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM old_rows r) o FULL JOIN (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM new_rows r) n ON o.id = n.id AND o.turn = n.turn
        ORDER BY n.id IS NOT NULL;
    ELSE
        INSERT INTO public.orders_outbox (entity_id, change_type, pgcrier_types, state) SELECT id, 'Deleted', '{"id":"integer","total":"numeric"}', to_json(whole) FROM (SELECT coalesce(r.id::text, '') COLLATE "C" AS id, 0 AS turn, coalesce(r.*) AS whole FROM old_rows r) x;
    END IF;
    RETURN NULL;
END$$;
CREATE FUNCTION pgcrier.capture_columns(spec jsonb, source regclass, OUT tracked text[], OUT kept text[], OUT keeps_all boolean) RETURNS record LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.capture_install(source regclass, outbox regclass, spec jsonb) RETURNS void LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.capture_sql(spec jsonb, source regclass, operation text, new_rows text, old_rows text, nested boolean) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.column_hash(target regclass) RETURNS bigint LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.cron_next(expression text, after timestamp with time zone DEFAULT now(), backwards boolean DEFAULT false) RETURNS timestamp with time zone LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.cron_parse(expression text) RETURNS bigint[] LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.discard(outbox regclass, ids bigint[] DEFAULT NULL::bigint[], scrub boolean DEFAULT false) RETURNS SETOF bigint LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.entity_id_sql(key text[]) RETURNS text LANGUAGE sql AS '';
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
CREATE FUNCTION pgcrier.portable_type(type oid, modifier integer) RETURNS text LANGUAGE plpgsql AS '';
CREATE FUNCTION pgcrier.portable_types(source regclass, captured text[] DEFAULT NULL::text[]) RETURNS text LANGUAGE sql AS '';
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
CREATE FUNCTION pgcrier.schedule_emit(job pgcrier.schedule, due timestamp with time zone) RETURNS void LANGUAGE plpgsql AS '';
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
    pgcrier_sequence bigint NOT NULL,
    id integer,
    total numeric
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
CREATE TABLE public.orders (
    id integer NOT NULL,
    total numeric
);
CREATE TABLE public.orders_outbox (
    id bigint NOT NULL,
    entity_id text NOT NULL,
    change_type character varying(10) NOT NULL,
    "timestamp" timestamp with time zone DEFAULT now() NOT NULL,
    published boolean DEFAULT false NOT NULL,
    version integer DEFAULT 1 NOT NULL,
    correlation_id uuid DEFAULT gen_random_uuid() NOT NULL,
    entity_type text DEFAULT 'orders'::text NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    published_at timestamp with time zone,
    state json,
    pgcrier_types text
)
WITH (autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_threshold='10000', vacuum_index_cleanup='on', vacuum_truncate='false');
ALTER TABLE public.orders_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.orders_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.outbox (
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
ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO pgcrier.capture VALUES ('public.orders_outbox', 'public.orders', '{"oid": "37417", "name": "capture_2a58cd24", "stamp": "b6afdf8c-07d176ad", "outbox": "public.orders_outbox", "exclude": [], "numbers": {"id": 1}, "tracked": ["id"], "truncate": true, "old_state": false}', NULL, 0);
INSERT INTO pgcrier.discarded OVERRIDING SYSTEM VALUE VALUES (1, 'public.outbox', 4, 'b8fe4c08-1308-4bff-9741-9ce66fde692c', 'stored', 'gone', 1, 'bad_headers', 'headers is not a JSON object such as {"name": "value"}', '{"id":4,"event_id":"b8fe4c08-1308-4bff-9741-9ce66fde692c","topic":null,"key":"gone","payload":4,"headers":[],"created_at":"2027-01-02T12:13:08.899277+00:00","published":false,"published_at":null}', '2027-01-02 12:13:10.746435+00', 'postgres');
INSERT INTO pgcrier.failure VALUES ('public.outbox', 2, '8809ff0d-6bcc-4029-827e-13da761ca128', -2123582168431078047, 'stored', 'bad', 1, NULL, 'bad_headers', 'headers is not a JSON object such as {"name": "value"}', '2027-01-02 12:13:08.967371+00', false);
INSERT INTO pgcrier.feed VALUES ('public.copy', '', '{"kind": "mirror", "table": "\"public\".\"copy\"", "offsets": "\"public\".\"copy_offsets\""}', NULL, true, '2027-01-02 12:13:10.730748+00', NULL, NULL, NULL);
INSERT INTO pgcrier.feed VALUES ('public.inbox', 'stored', '{"id": "\"id\"", "raw": "\"raw\"", "kind": "inbox", "lane": "hashtextextended(\"aggregate_id\", hashtextextended(\"source\", 0))", "live": "\"state\" IN (''pending'', ''processing'')", "state": "\"state\"", "table": "\"public\".\"inbox\"", "source": "\"source\"", "attempt": "\"attempt\"", "headers": "\"headers\"", "offsets": "\"public\".\"inbox_offsets\"", "payload": "\"payload\"", "sequence": "\"sequence\"", "claimed_at": "\"claimed_at\"", "created_at": "\"created_at\"", "event_type": "\"event_type\"", "last_error": "\"last_error\"", "updated_at": "\"updated_at\"", "claim_token": "\"claim_token\"", "consumption": "\"consumption\"", "aggregate_id": "\"aggregate_id\"", "max_attempts": "6", "payload_kind": "\"payload_kind\"", "processed_at": "\"processed_at\"", "scheduled_at": "\"scheduled_at\"", "correlation_id": "\"correlation_id\"", "idempotency_key": "\"idempotency_key\"", "lease_expires_at": "\"lease_expires_at\""}', NULL, true, '2027-01-02 12:13:10.730625+00', NULL, NULL, NULL);
INSERT INTO pgcrier.incarnation VALUES ('public.orders_outbox', 1);
INSERT INTO pgcrier.incarnation VALUES ('public.outbox', 1);
INSERT INTO pgcrier.lease VALUES ('public.outbox', NULL, 1, '00:00:10', NULL, true, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.lease VALUES ('public.orders_outbox', NULL, 1, '00:00:10', NULL, true, NULL, NULL, NULL, '{}', NULL);
INSERT INTO pgcrier.outbox VALUES ('public.orders_outbox', 'f145b03d-57ea-41bc-a874-af1cf9e9700a', '{"id": "\"id\"", "key": "((entity_id)::text COLLATE \"C\")", "lane": "hashtextextended(((entity_id)::text COLLATE \"C\"), hashtextextended((coalesce(''stored_orders'', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(''public.orders_outbox_id_seq'') s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"orders_outbox\"", "topic": "(coalesce(''stored_orders'', '''') COLLATE \"C\")", "layout": "entity", "pending": "(NOT published)", "encoding": "0 0 0 0 (coalesce(''stored_orders'', '''') COLLATE \"C\") ((entity_id)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "true", "scrubbed": "true AND num_nulls(\"state\") = 1", "tombstone": "false", "created_at": "(\"timestamp\")::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (\"timestamp\")::timestamptz)", "published_at": "(published_at)::timestamptz"}', 0, NULL, true, false);
INSERT INTO pgcrier.outbox VALUES ('public.outbox', '158f94f0-6edf-493a-b281-4c1fb71a9975', '{"id": "\"id\"", "key": "((key)::text COLLATE \"C\")", "lane": "hashtextextended(((key)::text COLLATE \"C\"), hashtextextended((coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\"), 0))", "mark": "published = true\n, published_at = now()", "drawn": "(SELECT pg_sequence_last_value(s) FROM to_regclass(''public.outbox_id_seq'') s WHERE has_sequence_privilege(s, ''SELECT, USAGE''))", "holds": "true", "table": "\"public\".\"outbox\"", "topic": "(coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\")", "layout": "events", "pending": "(NOT published)", "encoding": "1 0 0 0 (coalesce((topic\n)::text, ''stored'', '''') COLLATE \"C\") ((key)::text COLLATE \"C\")", "event_id": "(event_id)::uuid", "findable": "true", "scrubbed": "true AND num_nulls(\"payload\") = 1 AND num_nulls(\"headers\") = 1", "tombstone": "(payload) IS NULL", "created_at": "(created_at)::timestamptz", "expires_from": "coalesce((published_at)::timestamptz, (created_at)::timestamptz)", "published_at": "(published_at)::timestamptz"}', 1, NULL, true, false);
INSERT INTO pgcrier.schedule VALUES ('', 'due', 'public.outbox', NULL, '{"payload": 7}', '2020-01-01 00:00:00+00', '2020-01-01 00:00:00+00', NULL, NULL);
INSERT INTO pgcrier.schedule VALUES ('acme', 'yearly', 'public.outbox', '0 0 1 1 *', '{"payload": 6}', '2999-01-01 00:00:00+00', '2999-01-01 00:00:00+00', NULL, NULL);
INSERT INTO pgcrier.version VALUES (1, '2027-01-02 12:13:08.817169+00');
INSERT INTO pgcrier.version VALUES (2, '2027-01-02 12:13:08.817169+00');
INSERT INTO pgcrier.version VALUES (3, '2027-01-02 12:13:08.817169+00');
INSERT INTO pgcrier.version VALUES (4, '2027-01-02 12:13:08.817169+00');
INSERT INTO pgcrier.version VALUES (5, '2027-01-02 12:13:08.817169+00');
INSERT INTO public.copy VALUES ('1', 1, 1, 12.50);
INSERT INTO public.copy_offsets VALUES ('', 'stored_orders', 3, 1);
INSERT INTO public.inbox OVERRIDING SYSTEM VALUE VALUES ('01a2d651-67ec-7e84-9c83-53fedcad30cb', 'stored', '4c36703f-8f81-49a2-b45c-913c7693a1f1', 'sent', NULL, NULL, NULL, '1', '{"event_id": "4c36703f-8f81-49a2-b45c-913c7693a1f1", "sequence": "1"}', 'pull', 'pending', 0, '2027-01-02 12:13:08.972967+00', '2027-01-02 12:13:08.972967+00', '2027-01-02 12:13:08.972967+00', NULL, NULL, NULL, NULL, 1, 'json', NULL);
INSERT INTO public.inbox_offsets VALUES ('stored', 'stored', 0, 1);
INSERT INTO public.orders VALUES (1, 12.50);
INSERT INTO public.orders VALUES (2, 7);
INSERT INTO public.orders_outbox OVERRIDING SYSTEM VALUE VALUES (1, '1', 'Created', '2027-01-02 12:13:08.899277+00', true, 1, '0842475f-aaad-47a7-bb73-0443da4c51d0', 'orders', 'fb6695be-f05d-4781-8b73-d9ce51447108', '2027-01-02 12:13:08.963822+00', '{"id":1,"total":12.50}', '{"id":"integer","total":"numeric"}');
INSERT INTO public.orders_outbox OVERRIDING SYSTEM VALUE VALUES (2, '2', 'Created', '2027-01-02 12:13:10.772235+00', false, 1, '59502558-9eef-4e12-9ea3-fb8ef2053905', 'orders', '89669c72-4327-4a31-8c64-07383c780e0f', NULL, '{"id":2,"total":7}', '{"id":"integer","total":"numeric"}');
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (2, '8809ff0d-6bcc-4029-827e-13da761ca128', NULL, 'bad', '2', '[]', '2027-01-02 12:13:08.899277+00', false, NULL);
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (3, 'c04ca817-dd55-4a5f-ae43-3b840ff03658', NULL, 'bad', '3', NULL, '2027-01-02 12:13:08.899277+00', false, NULL);
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (1, '4c36703f-8f81-49a2-b45c-913c7693a1f1', NULL, 'sent', '1', NULL, '2027-01-02 12:13:08.899277+00', true, '2027-01-02 12:13:08.977413+00');
INSERT INTO public.outbox OVERRIDING SYSTEM VALUE VALUES (5, '9bd0afd1-f796-4883-b64d-c2b2687cfcb2', NULL, 'waiting', '5', NULL, '2027-01-02 12:13:10.772235+00', false, NULL);
SELECT pg_catalog.setval('pgcrier.discarded_id_seq', 1, true);
SELECT pg_catalog.setval('public.inbox_sequence_seq', 1, true);
SELECT pg_catalog.setval('public.orders_outbox_id_seq', 2, true);
SELECT pg_catalog.setval('public.outbox_id_seq', 7, true);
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
ALTER TABLE ONLY public.inbox_offsets
    ADD CONSTRAINT inbox_offsets_pkey PRIMARY KEY (source, topic, partition);
ALTER TABLE ONLY public.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders_outbox
    ADD CONSTRAINT orders_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
CREATE INDEX discarded_outbox_row_id_idx ON pgcrier.discarded USING btree (outbox, row_id);
CREATE INDEX failure_lane_idx ON pgcrier.failure USING btree (lane);
CREATE INDEX failure_next_try_at_idx ON pgcrier.failure USING btree (next_try_at) WHERE (next_try_at IS NOT NULL);
CREATE INDEX schedule_outbox_next_at_idx ON pgcrier.schedule USING btree (outbox, next_at) WHERE (last_error IS NOT NULL);
CREATE INDEX schedule_outbox_try_at_idx ON pgcrier.schedule USING btree (outbox, try_at);
CREATE UNIQUE INDEX inbox_source_idempotency_key_idx ON public.inbox USING btree (source, idempotency_key);
CREATE INDEX orders_outbox_id_idx ON public.orders_outbox USING btree (id) WHERE (NOT published);
CREATE INDEX outbox_id_idx ON public.outbox USING btree (id) WHERE (NOT published);
CREATE INDEX pgcrier_9964548a_0405690e_ab69b837 ON public.inbox USING btree (sequence) WHERE (state = 'dead'::text);
CREATE INDEX pgcrier_9964548a_1f22dc57_2ba94685 ON public.inbox USING btree (hashtextextended(aggregate_id, hashtextextended(source, (0)::bigint)), sequence) WHERE (state = ANY (ARRAY['pending'::text, 'processing'::text]));
CREATE INDEX pgcrier_9964548a_8c524b5f_bd60a06c ON public.inbox USING btree (lease_expires_at) WHERE (state = 'processing'::text);
CREATE INDEX pgcrier_9964548a_c1b15d4d_b21e218d ON public.inbox USING btree (scheduled_at) WHERE (state = 'pending'::text);
CREATE TRIGGER pgcrier_capture_2a58cd24_delete AFTER DELETE ON public.orders REFERENCING OLD TABLE AS old_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_2a58cd24();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER pgcrier_capture_2a58cd24_delete;
CREATE TRIGGER pgcrier_capture_2a58cd24_insert AFTER INSERT ON public.orders REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_2a58cd24();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER pgcrier_capture_2a58cd24_insert;
CREATE TRIGGER pgcrier_capture_2a58cd24_truncate BEFORE TRUNCATE ON public.orders FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_2a58cd24();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER pgcrier_capture_2a58cd24_truncate;
CREATE TRIGGER pgcrier_capture_2a58cd24_update AFTER UPDATE ON public.orders REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION pgcrier.capture_2a58cd24();
ALTER TABLE public.orders ENABLE ALWAYS TRIGGER pgcrier_capture_2a58cd24_update;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.orders_outbox FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.orders_outbox'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.orders_outbox ENABLE ALWAYS TRIGGER pgcrier_doorbell;
CREATE TRIGGER pgcrier_doorbell AFTER INSERT ON public.outbox FOR EACH STATEMENT WHEN ((NOT pg_try_advisory_xact_lock_shared(1885823858, (('public.outbox'::regclass)::oid)::integer))) EXECUTE FUNCTION pgcrier.ring();
ALTER TABLE public.outbox ENABLE ALWAYS TRIGGER pgcrier_doorbell;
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
REVOKE ALL ON FUNCTION pgcrier.capture_2a58cd24() FROM PUBLIC;
