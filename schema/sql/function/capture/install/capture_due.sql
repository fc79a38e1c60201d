CREATE OR REPLACE FUNCTION pgcrier.capture_relations(spec jsonb, source regclass) RETURNS regclass[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- What a capture's function is written for: the table first, then the tables that inherit from it,
    -- and the composite types of its columns.
BEGIN
    RETURN (SELECT source || ARRAY(
            SELECT oid::regclass FROM pgcrier.members(source) WHERE oid <> source AND NOT relispartition
            UNION
            SELECT typrelid FROM pgcrier.types_within(ARRAY(SELECT atttypid FROM pg_attribute
                                                            WHERE attrelid = source AND atttypid >= 16384))
            WHERE typtype = 'c' ORDER BY 1));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_stamp(spec jsonb, source regclass, outbox regclass) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- Changes with all in the catalog that a capture's function is made from.
    SELECT hashtextextended(concat_ws(' ', source::oid, outbox, pgcrier.outbox_sequence(outbox), relations,
                                      pgcrier.capture_catalog_hash(relations),
                                      ARRAY(SELECT oid FROM pgcrier.members(source) ORDER BY oid)), 0)::text
    FROM pgcrier.capture_relations(spec, source) relations
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_is_outgrown(capture pgcrier.capture) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether the table has changed since the last migration. Its capture copes, but more slowly.
    SELECT capture.spec ->> 'stamp' IS DISTINCT FROM pgcrier.capture_stamp(capture.spec, capture.source, capture.outbox)
        OR EXISTS (SELECT FROM pgcrier.capture_triggers(capture.spec, capture.source) WHERE trigger IS NULL)
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_earlier(source regclass, outbox regclass, settings jsonb) RETURNS pgcrier.capture
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The capture that one with these settings takes the place of: the outbox's for this table, or for its
    -- name, or its only one. Otherwise it is that of an outbox which had this outbox's name.
BEGIN
    RETURN (SELECT c FROM pgcrier.capture c
            WHERE CASE WHEN c.outbox = $2
                THEN c.source = $1 OR c.spec -> 'table' = settings -> 'table' OR NOT (settings ? 'many' OR c.spec ? 'many')
                ELSE c.spec -> 'name' = settings -> 'name' END
            ORDER BY c.outbox = $2 DESC, c.source = $1 DESC LIMIT 1);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_succeed(source regclass, outbox regclass, settings jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- New settings, with what the earlier capture knows: its name, and the columns that it excluded or
    -- included. It fails if the table cannot be captured with them.
DECLARE
    name text := concat(settings ->> 'name', CASE WHEN settings ? 'many'
        THEN left(encode(sha256(convert_to(settings ->> 'table', 'UTF8')), 'hex'), 8) END);
    earlier jsonb := (pgcrier.capture_earlier(source, outbox, settings || jsonb_build_object('name', name))).spec;
    spec jsonb;
    refusal text;
BEGIN
    -- A table that had this one's name may still have the capture that is named after it.
    IF earlier IS NULL AND EXISTS (SELECT FROM pgcrier.capture c WHERE c.spec ->> 'name' = name) THEN
        name := (settings ->> 'name') || to_hex(source::oid::bigint);
    END IF;
    spec := settings || jsonb_strip_nulls(jsonb_build_object(
        'name', coalesce(earlier ->> 'name', name), 'oid', earlier -> 'oid', 'include_numbers', earlier -> 'include_numbers',
        'numbers', (SELECT jsonb_object_agg(key, value) FROM jsonb_each(earlier -> 'numbers') WHERE earlier -> 'exclude' ? key)));
    refusal := pgcrier.capture_refusal(spec, source);
    IF refusal IS NOT NULL THEN
        RAISE EXCEPTION '%', refusal USING ERRCODE = 'invalid_table_definition';
    END IF;
    RETURN spec;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_due(source regclass, outbox regclass, settings jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Whether a migration should set a table's capture up or mend it: 'required', 'optional' or null.
DECLARE
    name text := pgcrier.capture_succeed(source, outbox, settings) ->> 'name';
    earlier pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.spec ->> 'name' = name AND c.outbox = $2);
    due text := CASE
        WHEN earlier.source IS NULL OR earlier.spec -> 'settings' IS DISTINCT FROM settings - 'name'
            OR NOT EXISTS (SELECT FROM pgcrier.watched WHERE capture = name) THEN 'required'
        WHEN (pgcrier.capture_trouble(earlier)).kind IS NOT NULL OR pgcrier.capture_is_outgrown(earlier) THEN 'optional' END;
BEGIN
    IF due IS NOT NULL AND settings ? 'where' THEN
        BEGIN
            PERFORM pgcrier.capture_parse_where(source, settings ->> 'where');
        EXCEPTION WHEN insufficient_privilege OR read_only_sql_transaction THEN
            NULL; -- The role that migrates finds out.
        END;
    END IF;
    RETURN due;
END $$;
