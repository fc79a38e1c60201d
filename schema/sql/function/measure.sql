CREATE OR REPLACE FUNCTION pgcrier.measure(outbox regclass, exact_up_to bigint,
    OUT undelivered bigint, OUT estimated boolean, OUT oldest timestamptz, OUT newest bigint,
    OUT error text, OUT locked boolean)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
    -- Reads at most exact_up_to undelivered rows, and estimates the rest from their ids. If the table
    -- cannot be read, "error" says why. It keeps no lock.
DECLARE
    seen record;
    drawn bigint;
BEGIN
    estimated := false;
    EXECUTE pgcrier.expand(outbox, $sql$
        WITH pgcrier_span(pgcrier_first, pgcrier_last) AS MATERIALIZED (SELECT * FROM {spans} s)
        SELECT count(*) AS count, min(at) AS oldest, min(id)::numeric AS first, max(id)::numeric AS last,
               CASE WHEN count(*) = $1 THEN (
                   SELECT r.id FROM (SELECT * FROM pgcrier_span ORDER BY 1 DESC OFFSET 0) s, LATERAL (
                       SELECT {id}::int8 AS id FROM {table} WHERE {pending} AND {id} BETWEEN pgcrier_first AND pgcrier_last
                       ORDER BY {id} DESC LIMIT 1) r LIMIT 1) END AS top,
               (SELECT max({id})::int8 FROM {table} WHERE {findable}) AS newest
        FROM (SELECT r.* FROM pgcrier_span, LATERAL (
                  SELECT {id} AS id, {created_at} AS at FROM {table}
                  WHERE {pending} AND {id} BETWEEN pgcrier_first AND pgcrier_last ORDER BY {id} LIMIT $1) r
              LIMIT $1) r
    $sql$) INTO seen USING exact_up_to;
    SELECT pg_sequence_last_value(s::regclass) INTO drawn
    FROM pg_get_serial_sequence(outbox::text, (parse_ident(pgcrier.expand(outbox, '{id}')))[1]) s
    WHERE has_sequence_privilege(s, 'SELECT, USAGE');
    undelivered := seen.count + coalesce((seen.top - seen.last) * seen.count / (seen.last - seen.first + 1), 0);
    estimated := coalesce(seen.top > seen.last, false);
    oldest := seen.oldest;
    newest := greatest(seen.newest, drawn);
    RAISE SQLSTATE 'CR000'; -- which releases the locks
EXCEPTION WHEN SQLSTATE 'CR000' THEN
    NULL;
WHEN lock_not_available THEN
    locked := true;
    error := 'the table is locked' || coalesce(' by ' || (
        SELECT string_agg(coalesce('process ' || pid, 'a prepared transaction'), ', ') FROM pg_locks
        WHERE relation = outbox AND mode = 'AccessExclusiveLock'
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())), '');
WHEN OTHERS THEN
    -- The message of another class of error could quote a row.
    error := 'the table cannot be read: ' ||
             CASE WHEN SQLSTATE ~ '^(42|55|3F)' THEN SQLERRM ELSE 'SQLSTATE ' || SQLSTATE END;
END $$;
