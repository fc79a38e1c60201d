CREATE OR REPLACE FUNCTION pgcrier.repair_existing(layout jsonb, entity_ids text[]) RETURNS text[]
LANGUAGE plpgsql AS $$
    -- Those of these keys that the table has. A key from before a change of the key may not be a
    -- value of today's at all, and is then not there.
DECLARE
    width integer := jsonb_array_length(layout -> 'key');
    half integer := cardinality(entity_ids) / 2;
    existing text[];
BEGIN
    -- Literals are read by the type's input function, whereas a cast from text could be anyone's code.
    EXECUTE format('SELECT ARRAY(SELECT %s FROM (VALUES %s) v, LATERAL (SELECT * FROM %s r WHERE %s OFFSET 0) r)',
        layout #>> '{values, entity_id}',
        (SELECT string_agg((SELECT format('(%s)', string_agg(format('%L::%s',
                                CASE width WHEN 1 THEN id ELSE id::json ->> (place::integer - 1) END,
                                format_type((part ->> 'base')::oid, -1)), ', ' ORDER BY place))
                            FROM jsonb_array_elements(layout -> 'key') WITH ORDINALITY AS k(part, place)), ', ')
         FROM unnest(entity_ids) id),
        (layout ->> 'source')::oid::regclass,
        pgcrier.key_sql(layout -> 'key', '=', ARRAY(SELECT 'v.column' || n FROM generate_series(1, width) n)))
    INTO existing;
    RETURN existing;
EXCEPTION WHEN data_exception THEN
    RETURN CASE WHEN half = 0 THEN '{}' ELSE pgcrier.repair_existing(layout, entity_ids[:half])
                                          || pgcrier.repair_existing(layout, entity_ids[half + 1:]) END;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_emit(chunk integer, OUT change text, OUT emitted bigint, OUT handled bigint,
                                               OUT finished boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET lock_timeout = '100ms'
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on AS $$
    -- Emits the events for the next differences of one kind, and locks as pgcrier.snapshot() does.
    -- A row that has changed since the comparison has moved, and has an event of its own.
DECLARE
    capture pgcrier.capture := (SELECT c FROM pgcrier.capture c JOIN pg_temp.repair USING (outbox));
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
    SELECT count(*) AS count, array_agg(entity_id) AS ids, array_agg(row_at) AS places INTO taken FROM gone;
    handled := taken.count;
    IF change = 'Deleted' THEN
        EXECUTE format($sql$INSERT INTO pgcrier_capture.%I (entity_id, change_type, "timestamp", state, pgcrier_shape)
                            SELECT id, 'Deleted', clock_timestamp(), '{}', $3
                            FROM (SELECT unnest($1) EXCEPT SELECT unnest($2)) gone(id)$sql$, capture.spec ->> 'name')
        USING taken.ids, pgcrier.repair_existing(layout, taken.ids), pgcrier.shape_id(layout ->> 'types');
        GET DIAGNOSTICS emitted = ROW_COUNT;
    ELSE
        emitted := pgcrier.capture_emit(capture.spec, layout, quote_literal(change),
            format('ONLY %s r WHERE r.ctid = ANY (%L::tid[]) FOR SHARE %s', first.member::regclass, taken.places,
                   CASE WHEN chunk > 1 THEN 'NOWAIT' END));
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_end() RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Closes the gaps that were open when the repair began, and returns their number.
DECLARE
    job record;
    capture pgcrier.capture;
    closed bigint;
BEGIN
    SELECT * INTO STRICT job FROM pg_temp.repair;
    SELECT * INTO STRICT capture FROM pgcrier.capture WHERE outbox = job.outbox;
    IF job.files <> pgcrier.repair_files(capture.source) THEN
        RAISE EXCEPTION '% was rewritten, or its partitions changed, during the repair', capture.source
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'run it again';
    END IF;
    DELETE FROM pgcrier.gap WHERE id = ANY (job.gaps);
    GET DIAGNOSTICS closed = ROW_COUNT;
    DROP TABLE pg_temp.repair, pg_temp.repair_event, pg_temp.repair_difference;
    RETURN closed;
END $$;
