CREATE OR REPLACE FUNCTION pgcrier.snapshot(outbox regclass, chunk integer DEFAULT 1000,
                                            OUT emitted bigint, OUT finished boolean)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO'
SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex'
SET row_security = off SET lock_timeout = '100ms' AS $$
    -- Emits the next chunk of a captured table's rows as Created events. Call it, in a transaction of
    -- its own each time, until it has finished; the call after that starts over. "emitted" counts
    -- from the start.
    --
    -- The rows are locked while their events are written, so a writer's newer state comes after them.
    -- It gives up on a lock long before a deadlock could be blamed on the application.
DECLARE
    job pgcrier.capture;
    key text[];
    columns text;
    texts text;
    bound text;
    after text;
    upto text[];
BEGIN
    SELECT * INTO job FROM pgcrier.capture c WHERE c.outbox = snapshot.outbox FOR UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION '% captures no table', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.capture';
    END IF;
    key := (pgcrier.capture_columns(job.spec, job.source)).tracked;
    key := CASE WHEN job.spec ? 'copy' THEN key[1:1] ELSE key END;
    IF array_position(key, NULL) IS NOT NULL THEN
        RAISE EXCEPTION '% has lost a column of its key', job.source
            USING ERRCODE = 'undefined_column', HINT = 'run pgcrier migrate';
    END IF;
    SELECT string_agg(quote_ident(name), ', ' ORDER BY n),
           string_agg(format('%I::text', name), ', ' ORDER BY n),
           string_agg(format('($1[%s])::%s', n, format_type(atttypid, atttypmod)), ', ' ORDER BY n)
    INTO columns, texts, bound
    FROM unnest(key) WITH ORDINALITY AS k(name, n) JOIN pg_attribute ON attrelid = job.source AND attname = name;
    after := CASE WHEN job.snapshot_after IS NULL THEN 'true' ELSE format('(%s) > (%s)', columns, bound) END;

    -- The end is found first: a row that moves while it is being locked must not move it.
    EXECUTE format('SELECT ARRAY[%s] FROM (SELECT %s FROM %s WHERE %s ORDER BY %2$s OFFSET $2 LIMIT 1) x',
                   texts, columns, job.source, after)
    INTO upto USING job.snapshot_after, greatest(chunk, 1) - 1;
    finished := upto IS NULL;
    EXECUTE pgcrier.capture_sql(job.spec, job.source, 'INSERT',
        format('(SELECT * FROM %s WHERE %s AND %s ORDER BY %s FOR SHARE)', job.source, after,
               CASE WHEN finished THEN 'true' ELSE format('(%s) <= (%s)', columns, replace(bound, '($1[', '($2[')) END,
               columns), NULL, false)
    USING job.snapshot_after, upto;
    GET DIAGNOSTICS emitted = ROW_COUNT;
    emitted := emitted + CASE WHEN job.snapshot_after IS NULL THEN 0 ELSE job.snapshot_rows END;
    UPDATE pgcrier.capture c SET snapshot_after = upto, snapshot_rows = emitted WHERE c.outbox = snapshot.outbox;
END $$;
