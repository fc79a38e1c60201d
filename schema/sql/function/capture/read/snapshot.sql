CREATE OR REPLACE FUNCTION pgcrier.snapshot(capture text, chunk integer, OUT emitted bigint, OUT finished boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET row_security = off SET lock_timeout = '100ms'
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on SET standard_conforming_strings = on AS $$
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
    PERFORM FROM pgcrier.capture c WHERE c.spec ->> 'name' = $1 FOR UPDATE;
    job := pgcrier.capture_of(capture, needs_triggers => false);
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
        + pgcrier.capture_emit(job.spec, layout, 'Read', format('%s r WHERE %s', job.source, within),
                               format('ORDER BY %s FOR SHARE %s', columns, CASE WHEN chunk > 1 THEN 'NOWAIT' END));
    UPDATE pgcrier.capture c SET snapshot_after = upto, snapshot_rows = emitted, snapshot_at = now(), snapshot_error = NULL,
                                 snapshot_due = snapshot_due AND NOT finished, snapshotted = snapshotted OR finished
    WHERE c.spec ->> 'name' = $1;
    IF finished THEN
        DELETE FROM pgcrier.gap g WHERE g.capture = $1 AND cause = pgcrier.late_cause();
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.snapshot_initial(capture text, chunk integer, OUT finished boolean, OUT error text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    -- The next chunk of an initial snapshot, for a sidecar, which needs no right on the table. It does
    -- nothing but what the last migration has asked for. It has also "finished" if another sidecar is at
    -- this table, or if there is an error, which is kept for pgcrier.capture_health().
BEGIN
    finished := true;
    PERFORM FROM pgcrier.capture c WHERE c.spec ->> 'name' = $1 AND c.spec ? 'initial' AND NOT snapshotted FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        BEGIN
            finished := (pgcrier.snapshot(capture, least(chunk, 100000))).finished;
        EXCEPTION WHEN transaction_rollback OR lock_not_available THEN
            RAISE;
        WHEN OTHERS THEN
            error := pgcrier.capture_error(SQLSTATE, SQLERRM);
            UPDATE pgcrier.capture c SET snapshot_error = error WHERE c.spec ->> 'name' = $1;
        END;
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.snapshot_begin(outbox regclass, restart boolean)
RETURNS TABLE (capture text, "table" text, is_due boolean, done bigint, total bigint)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Starts a snapshot of all of an outbox's tables, unless one is under way and is not to be restarted.
    -- Tells for each whether it is left, its events so far, and about how many rows it has.
    WITH wanted AS MATERIALIZED (SELECT * FROM pgcrier.captures_of($1)),
    marked AS (
        UPDATE pgcrier.capture c SET snapshot_due = c.snapshot_due OR restart OR NOT EXISTS (SELECT FROM wanted WHERE snapshot_due),
                                     snapshot_after = CASE WHEN NOT restart THEN c.snapshot_after END
        WHERE c.outbox = $1 AND c.source = ANY (ARRAY(SELECT source FROM wanted)) RETURNING c.*)
    SELECT spec ->> 'name', source::text, snapshot_due, CASE WHEN snapshot_after IS NOT NULL OR NOT snapshot_due THEN snapshot_rows ELSE 0 END,
           (SELECT sum(greatest(reltuples, 0))::bigint FROM pgcrier.members(source) WHERE relkind = 'r')
    FROM marked ORDER BY 2
$$;
