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
CREATE OR REPLACE FUNCTION pgcrier.capture_succeed(source regclass, outbox regclass, settings jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- New settings, with what the outbox's earlier capture knows: its name, and the columns that it
    -- excluded. It fails if the table cannot be captured with them.
DECLARE
    earlier jsonb := (SELECT spec FROM pgcrier.capture c
                      WHERE c.outbox = capture_succeed.outbox OR spec -> 'name' = settings -> 'name'
                      ORDER BY c.outbox = capture_succeed.outbox DESC LIMIT 1);
    spec jsonb := settings || jsonb_strip_nulls(jsonb_build_object('name', earlier -> 'name', 'oid', earlier -> 'oid',
        'numbers', (SELECT jsonb_object_agg(key, value) FROM jsonb_each(earlier -> 'numbers') WHERE earlier -> 'exclude' ? key)));
    refusal text := pgcrier.capture_refusal(spec, source);
BEGIN
    IF refusal IS NOT NULL THEN
        RAISE EXCEPTION '%', refusal USING ERRCODE = 'invalid_table_definition';
    END IF;
    RETURN spec;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_due(source regclass, outbox regclass, settings jsonb) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Whether a migration should set the capture up or mend it: 'required', 'optional' or null.
DECLARE
    spec jsonb := pgcrier.capture_succeed(source, outbox, settings);
    found pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_due.outbox);
BEGIN
    RETURN CASE
        WHEN found.source IS NULL OR found.spec -> 'settings' IS DISTINCT FROM settings - 'name'
            OR NOT EXISTS (SELECT FROM pgcrier.watched WHERE capture = spec ->> 'name') THEN 'required'
        WHEN pgcrier.capture_trouble(found) IS NOT NULL OR pgcrier.capture_is_outgrown(found) THEN 'optional' END;
END $$;
