CREATE OR REPLACE FUNCTION pgcrier.capture_prepare(source regclass, outbox regclass, spec jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET client_min_messages = warning AS $$
    -- Sets a capture up, or mends it, as far as that keeps no writer waiting, and records a gap if
    -- changes may have been missed. pgcrier.capture_arm() follows in the same transaction. In the spec:
    --   name       of its functions and its view and, with a suffix, of its triggers
    --   table      the source, as the settings name it
    --   tracked    the columns of entity.key, or with "copy" those that it refers to
    --   copy, uses see pgcrier.capture_copy_sql()
    --   exclude, old_state, truncate, version
    -- The stored spec also has what was found in the catalog:
    --   oid, numbers, columns   the table, the numbers of the columns named above, and all names
    --   inherited  whether other tables inherit from it
    --   stamp, settings         what the function was made from
DECLARE
    settings jsonb := spec - 'name';
    installed pgcrier.capture;
    layout jsonb;
BEGIN
    EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', source);
    spec := pgcrier.capture_succeed(source, outbox, spec);
    PERFORM pgcrier.vet(outbox, 'INSERT');
    spec := spec || (
        SELECT jsonb_build_object('oid', source::oid, 'columns', jsonb_agg(attname ORDER BY attnum), 'settings', settings,
            'numbers', coalesce(jsonb_object_agg(attname, attnum) FILTER (WHERE spec -> 'tracked' ? attname OR spec -> 'exclude' ? attname), '{}'),
            'inherited', EXISTS (SELECT FROM pgcrier.members(source) WHERE oid <> source AND NOT relispartition))
        FROM pg_attribute WHERE attrelid = source AND attnum > 0 AND NOT attisdropped);
    installed := (outbox, source, spec, NULL, 0);
    PERFORM pgcrier.capture_hand_over(installed);

    PERFORM pgcrier.capture_make_schema();
    PERFORM pgcrier.capture_make_markers(spec, source);
    layout := pgcrier.capture_layout(spec, source);
    INSERT INTO pgcrier.shape SELECT pgcrier.shape_id(layout ->> 'types'), layout ->> 'types'
    WHERE layout ? 'types' ON CONFLICT DO NOTHING;
    EXECUTE pgcrier.capture_function_sql(spec, source, outbox, layout);
    EXECUTE format('GRANT EXECUTE ON FUNCTION pgcrier_capture.%I TO PUBLIC', spec ->> 'name');

    installed.spec := spec || jsonb_build_object('stamp', pgcrier.capture_stamp(spec, source, outbox));
    INSERT INTO pgcrier.capture SELECT installed.*
    ON CONFLICT ON CONSTRAINT capture_pkey DO UPDATE SET source = excluded.source, spec = excluded.spec;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_arm(outbox regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET client_min_messages = warning AS $$
    -- Gives a prepared capture its view and its triggers, and starts to watch it as it is then.
DECLARE
    prepared pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_arm.outbox);
BEGIN
    PERFORM pgcrier.capture_make_view(prepared.spec, outbox);
    PERFORM pgcrier.capture_make_triggers(prepared.spec, prepared.source);
    PERFORM pgcrier.capture_retire_version_6();
    INSERT INTO pgcrier.watched VALUES (prepared.spec ->> 'name', pgcrier.capture_facts(prepared))
    ON CONFLICT (capture) DO UPDATE SET facts = excluded.facts;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_hand_over(new pgcrier.capture) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Records what the earlier capture of that name has missed, before its triggers are mended.
DECLARE
    name text := new.spec ->> 'name';
    earlier pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = new.outbox);
    watched jsonb;
    facts jsonb := pgcrier.capture_facts(new);
    cause text;
BEGIN
    DELETE FROM pgcrier.capture WHERE spec ->> 'name' = name AND outbox <> new.outbox;
    PERFORM pgcrier.capture_review(new.outbox);
    SELECT w.facts INTO watched FROM pgcrier.watched w WHERE capture = name FOR UPDATE;
    IF watched IS NULL AND earlier.source IS NULL THEN
        RETURN;
    END IF;

    -- The facts of other settings, of another table or of another outbox.
    cause := CASE
        WHEN earlier.source <> new.source THEN format('%s was made anew', new.source)
        WHEN earlier.source IS NULL THEN 'the outbox was made anew, or its capture was removed for a time'
        WHEN watched IS NULL THEN NULL
        WHEN EXISTS (SELECT FROM jsonb_object_keys(watched || facts) fact
                     WHERE fact ~ '^(key|column) ' AND (watched ? fact) <> (facts ? fact))
            THEN 'the settings for the key or the excluded columns changed' END;
    IF cause IS NOT NULL THEN
        UPDATE pgcrier.capture SET snapshot_after = NULL WHERE outbox = new.outbox;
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
