CREATE OR REPLACE FUNCTION pgcrier.capture_prepare(source regclass, outbox regclass, spec jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET client_min_messages = warning AS $$
    -- Sets a capture up, or mends it, as far as that keeps no writer waiting, and records a gap if
    -- changes may have been missed. pgcrier.capture_arm() follows in the same transaction. In the spec:
    --   name       of its functions and its view and, with a suffix, of its triggers
    --   table      the source, as the settings name it
    --   tracked    the columns of entity.key, or with "copy" those that it refers to
    --   copy, uses see pgcrier.capture_copy_sql()
    --   exclude    the columns that are excluded or masked
    --   old_state, truncate, version
    -- These are there only if they are used:
    --   include, mask, where, skip_unchanged, entity_type   as in the settings
    --   mask_key   the id of the key
    --   routes     those of the templates "topic" and "key" that have captured columns
    --   route, headers   the captured columns in those, and in the headers
    --   context    the writer's settings that are in the headers
    --   many, initial, envelope   for a list or a pattern, snapshot: initial, and format: debezium
    --   uncorrelated   each event has a correlation id of its own
    -- The stored spec also has what was found in the catalog:
    --   oid, columns   the table, and the names of all its columns
    --   filter, filter_columns   see pgcrier.capture_parse_where()
    --   read       the columns of the filter, the route and the headers
    --   numbers    of the tracked and excluded columns; likewise include_numbers and read_numbers
    --   inherited  whether other tables inherit from it
    --   shape      in pgcrier.shape
    --   stamp, settings         what the function was made from
DECLARE
    earlier pgcrier.capture;
    installed pgcrier.capture;
    layout jsonb;
BEGIN
    EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', source);
    spec := pgcrier.capture_describe(source, pgcrier.capture_succeed(source, outbox, spec)) || jsonb_build_object('settings', spec - 'name');
    PERFORM pgcrier.vet(outbox, 'INSERT');
    earlier := (SELECT c FROM pgcrier.capture c WHERE c.spec ->> 'name' = $3 ->> 'name');
    installed.outbox := outbox;
    installed.source := source;
    installed.spec := spec;
    PERFORM pgcrier.capture_hand_over(installed);

    PERFORM pgcrier.capture_make_schema();
    PERFORM pgcrier.capture_make_markers(spec, source);
    layout := pgcrier.capture_layout(spec, source);
    IF layout ? 'types' THEN
        spec := spec || jsonb_build_object('shape', pgcrier.capture_store_shape(layout ->> 'types', pgcrier.capture_details(spec, source, layout)));
    END IF;
    EXECUTE pgcrier.capture_function_sql(spec, source, outbox, layout);
    EXECUTE format('GRANT EXECUTE ON FUNCTION pgcrier_capture.%I TO PUBLIC', spec ->> 'name');

    installed.spec := spec || jsonb_build_object('stamp', pgcrier.capture_stamp(spec, source, outbox));
    UPDATE pgcrier.capture c SET source = installed.source, spec = installed.spec, snapshot_at = now(), snapshot_error = NULL,
                                 snapshotted = snapshotted AND c.source = installed.source
    WHERE c.spec ->> 'name' = installed.spec ->> 'name';
    IF NOT FOUND THEN
        INSERT INTO pgcrier.capture (outbox, source, spec) VALUES (installed.outbox, installed.source, installed.spec);
    END IF;
    PERFORM pgcrier.capture_drop_key(earlier.spec ->> 'mask_key');
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_describe(source regclass, spec jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- The spec with what the catalog has for it. From here on the settings' names stand for these columns.
BEGIN
    IF spec ? 'where' THEN
        spec := spec || pgcrier.capture_parse_where(source, spec ->> 'where');
    END IF;
    IF spec ? 'entity_type' THEN
        spec := spec || (SELECT jsonb_build_object('entity_type', pgcrier.fill(spec ->> 'entity_type', jsonb_build_object(
                             'schema', name[1], 'table', name[2]))) FROM parse_ident(spec ->> 'table') name);
    END IF;
    RETURN spec - 'include_numbers' || (
        SELECT jsonb_strip_nulls(jsonb_build_object(
            'oid', source::oid, 'columns', jsonb_agg(attname ORDER BY attnum),
            'numbers', coalesce(jsonb_object_agg(attname, attnum) FILTER (WHERE spec -> 'tracked' ? attname OR spec -> 'exclude' ? attname), '{}'),
            'include_numbers', jsonb_object_agg(attname, attnum) FILTER (WHERE spec -> 'include' ? attname),
            'read', jsonb_agg(attname ORDER BY attnum) FILTER (WHERE is_read),
            'read_numbers', jsonb_object_agg(attname, attnum) FILTER (WHERE is_read),
            'inherited', EXISTS (SELECT FROM pgcrier.members(source) WHERE oid <> source AND NOT relispartition)))
        FROM pg_attribute, LATERAL (SELECT spec -> 'filter_columns' ? attname OR spec -> 'route' ? attname OR spec -> 'headers' ? attname) r(is_read)
        WHERE attrelid = source AND attnum > 0 AND NOT attisdropped);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_arm(source regclass, outbox regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET client_min_messages = warning AS $$
    -- Gives a prepared capture its view and its triggers, and starts to watch it as it is then.
DECLARE
    prepared pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = $2 AND c.source = $1);
    name text := prepared.spec ->> 'name';
    seen bigint;
BEGIN
    PERFORM pgcrier.capture_make_view(prepared.spec, outbox);
    PERFORM pgcrier.capture_make_triggers(prepared.spec, source);
    PERFORM pgcrier.capture_retire_version_6();
    -- The settings have stood for this table since it was made, so its rows are changes that were missed.
    IF NOT prepared.spec ? 'initial' AND NOT EXISTS (SELECT FROM pgcrier.watched WHERE capture = name)
        AND EXISTS (SELECT FROM pgcrier.capture_set s WHERE s.outbox = $2) AND pgcrier.has_pages(source) THEN
        PERFORM pgcrier.capture_gap(name, pgcrier.late_cause())
        FROM pgcrier.capture_set s, pgcrier.capture_matches(patterns, s.outbox) m WHERE s.outbox = $2 AND m.source = $1;
    END IF;
    seen := pgcrier.capture_print(prepared);
    INSERT INTO pgcrier.watched VALUES (name, pgcrier.capture_facts(prepared), seen, NULL,
                                        EXISTS (SELECT FROM pgcrier.capture_triggers(prepared.spec, source) WHERE trigger IS NULL))
    ON CONFLICT (capture) DO UPDATE SET facts = excluded.facts, print = excluded.print, trouble = NULL, is_due = excluded.is_due;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.has_pages(source regclass) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether a table may have rows. It takes no right on the table.
    SELECT EXISTS (SELECT FROM pgcrier.members(source) WHERE pg_relation_size(oid) > 0)
$$;
CREATE OR REPLACE FUNCTION pgcrier.late_cause() RETURNS text LANGUAGE sql IMMUTABLE AS $$
    -- The cause of the one gap that a snapshot closes too, since no delete can be missing.
    SELECT 'rows were written before the table was captured'
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_hand_over(new pgcrier.capture) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Records what the earlier capture of that name has missed, before its triggers are mended.
DECLARE
    name text := new.spec ->> 'name';
    earlier pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.spec ->> 'name' = name AND c.outbox = new.outbox);
    watched jsonb;
    facts jsonb := pgcrier.capture_facts(new);
    cause text;
BEGIN
    DELETE FROM pgcrier.capture WHERE spec ->> 'name' = name AND outbox <> new.outbox;
    PERFORM pgcrier.capture_review(name);
    SELECT w.facts INTO watched FROM pgcrier.watched w WHERE capture = name FOR UPDATE;
    IF watched IS NULL AND earlier.source IS NULL THEN
        RETURN;
    END IF;

    -- The facts of other settings, of another table or of another outbox.
    cause := CASE
        WHEN earlier.source <> new.source THEN format('%s was made anew', new.source)
        WHEN earlier.source IS NULL THEN 'the outbox was made anew, or its capture was removed for a time'
        WHEN watched IS NULL THEN NULL
        WHEN new.spec ? 'many' AND earlier.spec -> 'table' <> new.spec -> 'table' THEN format('%s was renamed', earlier.spec ->> 'table')
        WHEN EXISTS (SELECT FROM jsonb_object_keys(watched || facts) fact
                     WHERE fact ~ '^(key|column|choice) ' AND (watched ? fact) <> (facts ? fact))
            THEN 'the settings for what is published changed' END;
    IF cause IS NOT NULL THEN
        UPDATE pgcrier.capture SET snapshot_after = NULL WHERE spec ->> 'name' = name;
    END IF;
    -- A table without its triggers. Those of version 6 have the same names, and were never watched.
    cause := coalesce(cause, (
        SELECT format('%s was without its triggers', t.member) FROM pgcrier.capture_triggers(new.spec, new.source) t
        WHERE operation <> 'TRUNCATE' AND CASE
            WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = t.member AND tgname = t.name::name AND tgenabled IN ('A', 'O')) THEN false
            ELSE t.member = new.source OR pg_relation_size(t.member) > 0 END LIMIT 1));
    IF cause IS NOT NULL THEN
        PERFORM pgcrier.capture_gap(name, cause);
    END IF;
END $$;
