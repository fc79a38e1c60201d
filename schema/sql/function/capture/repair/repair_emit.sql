CREATE OR REPLACE FUNCTION pgcrier.repair_existing(layout jsonb, entity_ids text[])
RETURNS TABLE (entity_id text, row_at tid)
LANGUAGE plpgsql AS $$
    -- The rows with these keys that entity.where lets through. A key from before a change of the key
    -- may not be a value of today's at all, and is then not there.
DECLARE
    width integer := jsonb_array_length(layout -> 'key');
    half integer := cardinality(entity_ids) / 2;
BEGIN
    -- Literals are read by the type's input function, whereas a cast from text could be anyone's code.
    RETURN QUERY EXECUTE format('SELECT r.* FROM (VALUES %s) v, LATERAL (SELECT (%s) COLLATE "default", r.ctid FROM %s r WHERE CASE WHEN %s THEN %s END AND %4$s OFFSET 0) r',
        (SELECT string_agg((SELECT format('(%s)', string_agg(format('%L::%s',
                                CASE width WHEN 1 THEN id ELSE id::json ->> (place::integer - 1) END,
                                format_type((part ->> 'base')::oid, -1)), ', ' ORDER BY place))
                            FROM jsonb_array_elements(layout -> 'key') WITH ORDINALITY AS k(part, place)), ', ')
         FROM unnest(entity_ids) id),
        layout #>> '{values, entity_id}', (layout ->> 'source')::oid::regclass,
        pgcrier.key_sql(layout -> 'key', '=', ARRAY(SELECT 'v.column' || n FROM generate_series(1, width) n)),
        coalesce(layout ->> 'passes', 'true'));
EXCEPTION WHEN data_exception THEN
    IF half > 0 THEN
        RETURN QUERY SELECT * FROM pgcrier.repair_existing(layout, entity_ids[:half])
                     UNION ALL SELECT * FROM pgcrier.repair_existing(layout, entity_ids[half + 1:]);
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_delete(capture pgcrier.capture, layout jsonb, entity_ids text[], routes text[],
                                                 OUT deleted bigint, OUT created bigint)
LANGUAGE plpgsql AS $$
    -- Emits Deleted for those of these keys that the table does not have; the caller has locked it. With
    -- routes it emits them all, and then Created for those that it has, on their own routes.
DECLARE
    is_routed boolean := capture.spec ? 'routes';
    existing record;
BEGIN
    SELECT coalesce(array_agg(entity_id), '{}') AS ids, array_agg(row_at) AS places INTO existing
    FROM pgcrier.repair_existing(layout, entity_ids);
    EXECUTE pgcrier.capture_insert_sql(capture.spec, layout, jsonb_build_object(
                'entity_id', 'id', 'change_type', '''Deleted''', 'state', '''{}''', 'pgcrier_route', 'route::jsonb'))
            || ' FROM unnest($1, $2) gone(id, route) WHERE $4 OR id NOT IN (SELECT unnest($3))'
    USING entity_ids, routes, existing.ids, is_routed;
    GET DIAGNOSTICS deleted = ROW_COUNT;
    created := 0;
    IF is_routed AND existing.places IS NOT NULL THEN
        created := pgcrier.capture_emit(capture.spec, layout, 'Created', format('%s r WHERE r.ctid = ANY (%L::tid[]) AND (%s) = ANY (%L::text[])',
                                        capture.source, existing.places, layout #>> '{values, entity_id}', existing.ids));
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_emit(name text, chunk integer, OUT change text, OUT emitted bigint,
                                               OUT recreated bigint, OUT handled bigint, OUT finished boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET lock_timeout = '100ms'
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on AS $$
    -- Emits the events for the next differences of one kind, and locks as pgcrier.snapshot() does.
    -- A row that has changed since the comparison has moved, and has an event of its own.
DECLARE
    capture pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.spec ->> 'name' = name);
    first record;
    layout jsonb;
    taken record;
BEGIN
    SELECT * INTO first FROM pg_temp.repair_difference ORDER BY place LIMIT 1;
    finished := NOT FOUND;
    IF finished THEN
        RETURN;
    END IF;
    change := first.change;
    IF change = 'Deleted' THEN
        -- An absent row cannot be locked, so the table is. Writers do not queue behind the first
        -- lock, so it can wait until autovacuum has made way.
        SET LOCAL lock_timeout = '2s';
        EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', capture.source);
        SET LOCAL lock_timeout = '100ms';
        EXECUTE format('LOCK TABLE %s IN SHARE MODE', capture.source);
    ELSE
        EXECUTE format('LOCK TABLE ONLY %s IN ROW SHARE MODE', capture.source);
    END IF;
    layout := pgcrier.capture_layout(capture.spec, capture.source);

    WITH gone AS (DELETE FROM pg_temp.repair_difference d
                  WHERE place < first.place + chunk AND d.change = first.change AND member IS NOT DISTINCT FROM first.member
                  RETURNING *)
    SELECT count(*) AS count, array_agg(entity_id) AS ids, array_agg(route) AS routes, array_agg(row_at) AS places
    INTO taken FROM gone;
    handled := taken.count;
    IF change = 'Deleted' THEN
        SELECT * INTO emitted, recreated FROM pgcrier.repair_delete(capture, layout, taken.ids, taken.routes);
    ELSE
        emitted := pgcrier.capture_emit(capture.spec, layout, change,
                                        format('ONLY %s r WHERE r.ctid = ANY (%L::tid[])', first.member::regclass, taken.places),
                                        format('FOR SHARE %s', CASE WHEN chunk > 1 THEN 'NOWAIT' END));
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_end(name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Closes the gaps of a capture that were open when the repair began, and returns their number.
DECLARE
    job record;
    capture pgcrier.capture;
    closed bigint;
BEGIN
    SELECT * INTO STRICT job FROM pg_temp.repair r WHERE r.capture = $1;
    SELECT * INTO STRICT capture FROM pgcrier.capture c WHERE c.spec ->> 'name' = $1;
    IF job.files <> pgcrier.repair_files(capture.source) THEN
        RAISE EXCEPTION '% was rewritten, or its partitions changed, during the repair', capture.source
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'run it again';
    END IF;
    DELETE FROM pgcrier.gap WHERE id = ANY (job.gaps);
    GET DIAGNOSTICS closed = ROW_COUNT;
    RETURN closed;
END $$;
