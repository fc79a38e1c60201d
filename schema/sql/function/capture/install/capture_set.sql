CREATE OR REPLACE FUNCTION pgcrier.capture_declare(outbox regclass, patterns jsonb, settings jsonb) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Records which tables an outbox is to capture, if they are many, so that the watch finds new ones.
    DELETE FROM pgcrier.capture_set s WHERE s.outbox = $1;
    INSERT INTO pgcrier.capture_set SELECT $1, $2, $3 WHERE $3 ? 'many';
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_forget(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' SET client_min_messages = warning AS $$
    -- Removes the capture of one table, but none of its events. While that table exists its facts are
    -- kept, so that capturing it again opens a gap.
DECLARE
    gone pgcrier.capture;
BEGIN
    DELETE FROM pgcrier.capture WHERE spec ->> 'name' = name RETURNING * INTO gone;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM pgcrier.capture_drop_view(name);
    IF to_regnamespace('pgcrier_capture') IS NOT NULL THEN
        EXECUTE format('DROP FUNCTION IF EXISTS pgcrier_capture.%I', name);
    END IF;
    PERFORM pgcrier.capture_make_markers(jsonb_build_object('name', name), NULL), pgcrier.capture_drop_key(gone.spec ->> 'mask_key');
    DELETE FROM pgcrier.gap WHERE capture = name;
    DELETE FROM pgcrier.watched WHERE capture = name AND NOT EXISTS (SELECT FROM pg_class WHERE oid = gone.source);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_forget_table(outbox regclass, "table" text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- The same by the table's name. The capture may have passed to another table since that was planned.
    SELECT pgcrier.capture_forget(spec ->> 'name') FROM pgcrier.capture c WHERE c.outbox = $1 AND spec ->> 'table' = $2
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_check_names(outbox regclass, patterns jsonb, settings jsonb) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Fails for a column that none of the tables has. A mistyped name must not leave the real one unmasked.
DECLARE
    sources oid[] := ARRAY(SELECT source FROM pgcrier.capture_matches(patterns, outbox) WHERE source IS NOT NULL);
    missing record;
BEGIN
    SELECT * INTO missing FROM (
        SELECT 'entity.mask', jsonb_object_keys(settings -> 'mask')
        UNION ALL SELECT 'entity.include', jsonb_array_elements_text(settings -> 'include')
        UNION ALL SELECT 'headers', jsonb_array_elements_text(settings -> 'headers')) n(setting, name)
    WHERE sources <> '{}' AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (sources) AND attname = name AND attnum > 0);
    IF FOUND THEN
        RAISE EXCEPTION '% names column %, which %', missing.setting, missing.name,
            CASE cardinality(sources) WHEN 1 THEN format('%s does not have', sources[1]::regclass) ELSE 'none of the captured tables has' END
            USING ERRCODE = 'invalid_table_definition';
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_dues(outbox regclass, patterns jsonb, settings jsonb)
RETURNS TABLE (action text, "table" text, is_required boolean, refusal text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- What a migration should do for an outbox's captures, in order: 'capture' a table, unless there is
    -- a refusal; 'forget' one; and 'declare' them. The outbox is null if it has yet to be made.
#variable_conflict use_column
DECLARE
    many boolean := settings ? 'many';
    declared pgcrier.capture_set := (SELECT s FROM pgcrier.capture_set s WHERE s.outbox = capture_dues.outbox);
    redeclares boolean := CASE WHEN many THEN (declared.patterns, declared.settings) IS DISTINCT FROM (patterns, settings)
                               ELSE declared.outbox IS NOT NULL END;
    careful_until constant timestamptz := clock_timestamp() + interval '1s';
    entry record;
    due text;
BEGIN
    -- A table that has been renamed takes its capture along, before a new table of its old name can.
    FOR entry IN
        WITH surveyed AS MATERIALIZED (SELECT * FROM pgcrier.capture_survey(capture_dues.outbox, patterns))
        SELECT m.*, wanted, false AS is_gone, s.source IS NULL AS is_new
        FROM pgcrier.capture_matches(patterns, capture_dues.outbox) m
        CROSS JOIN LATERAL (SELECT settings || jsonb_build_object('table', m."table")) w(wanted)
        LEFT JOIN surveyed s ON s.source = m.source AND s.standing <> 'new'
        WHERE (s.standing = 'seen' AND NOT s.is_due AND (s.capture).spec -> 'settings' = wanted - 'name') IS NOT TRUE
        UNION ALL SELECT "table", source, NULL, true, false FROM surveyed WHERE standing = 'gone'
        ORDER BY is_gone, is_new, "table"
    LOOP
        refusal := NULL;
        due := 'optional';
        -- Each step checks its table again. Checking here spares a table that is refused a lock.
        IF NOT entry.is_gone AND (NOT many OR entry.source IS NULL OR clock_timestamp() < careful_until) THEN
            BEGIN
                due := pgcrier.capture_due(entry.source, capture_dues.outbox, entry.wanted);
            EXCEPTION WHEN invalid_table_definition OR lock_not_available THEN
                IF NOT many THEN
                    RAISE;
                END IF;
                refusal := CASE WHEN SQLSTATE = '42P16' THEN SQLERRM END;
            END;
        END IF;
        CONTINUE WHEN due IS NULL;
        action := CASE WHEN entry.is_gone THEN 'forget' ELSE 'capture' END;
        "table" := entry."table";
        is_required := NOT entry.is_gone AND CASE WHEN many THEN redeclares ELSE due = 'required' END;
        RETURN NEXT;
    END LOOP;
    IF action IS NOT NULL OR redeclares THEN
        PERFORM pgcrier.capture_check_names(capture_dues.outbox, patterns, settings);
    END IF;
    IF redeclares THEN
        RETURN QUERY SELECT 'declare', NULL, true, NULL;
    END IF;
END $$;
