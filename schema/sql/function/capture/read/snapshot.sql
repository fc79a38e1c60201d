CREATE OR REPLACE FUNCTION pgcrier.snapshot(outbox regclass, chunk integer DEFAULT 1000,
                                            OUT emitted bigint, OUT finished boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET row_security = off SET lock_timeout = '100ms'
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on AS $$
    -- Emits the next chunk of a captured table's rows as Created events. Call it, in a transaction of
    -- its own each time, until it has finished; the call after that starts over. "emitted" counts
    -- from the start.
    --
    -- The rows are locked while their events are written, so a writer's newer state comes after them.
    -- It never waits for a row while it holds others: it fails with lock_not_available instead, and
    -- only a chunk of one row waits, briefly.
DECLARE
    job pgcrier.capture;
    layout jsonb;
    columns text;
    texts text;
    within text := 'true';
    upto text[];
BEGIN
    PERFORM FROM pgcrier.capture c WHERE c.outbox = snapshot.outbox FOR UPDATE;
    job := pgcrier.capture_of(outbox, needs_triggers => false);
    EXECUTE format('LOCK TABLE ONLY %s IN ROW SHARE MODE', job.source);
    layout := pgcrier.capture_layout(job.spec, job.source);
    SELECT string_agg(part ->> 'value', ', '), string_agg(format('format(''%%s'', %s)', part ->> 'value'), ', ')
    INTO columns, texts FROM jsonb_array_elements(nullif(layout -> 'key', 'null')) part;
    IF columns IS NULL THEN
        RAISE EXCEPTION '% has lost a column of its key', job.source
            USING ERRCODE = 'undefined_column', HINT = 'run pgcrier migrate';
    ELSIF job.snapshot_after IS NOT NULL THEN
        within := pgcrier.key_sql(layout -> 'key', '>', ARRAY(SELECT quote_literal(unnest(job.snapshot_after))));
    END IF;

    -- The end is found first: a row that moves while it is being locked must not move it.
    EXECUTE format('SELECT ARRAY[%s] FROM (SELECT %s FROM %s r WHERE %s ORDER BY %2$s OFFSET $1 LIMIT 1) r',
                   texts, columns, job.source, within)
    INTO upto USING greatest(chunk, 1) - 1;
    finished := upto IS NULL;
    IF NOT finished THEN
        within := within || ' AND ' || pgcrier.key_sql(layout -> 'key', '<=', ARRAY(SELECT quote_literal(unnest(upto))));
    END IF;
    emitted := CASE WHEN job.snapshot_after IS NULL THEN 0 ELSE job.snapshot_rows END
        + pgcrier.capture_emit(job.spec, layout, '''Created''', format('%s r WHERE %s ORDER BY %s FOR SHARE %s',
                               job.source, within, columns, CASE WHEN chunk > 1 THEN 'NOWAIT' END));
    UPDATE pgcrier.capture c SET snapshot_after = upto, snapshot_rows = emitted WHERE c.outbox = snapshot.outbox;
END $$;
