CREATE OR REPLACE FUNCTION pgcrier.backlog(outbox regclass, through bigint, parts jsonb DEFAULT NULL,
                                           OUT first bigint, OUT last bigint, OUT deliverable boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Of the pending rows up to an id: the first, the last, and whether any can go without a person's
    -- help. Without a mapping in "parts" it uses the registered one.
DECLARE
    pattern constant text := $sql$
        WITH pgcrier_span AS MATERIALIZED (
            SELECT pgcrier_first, pgcrier_last FROM {spans} AS s(pgcrier_from, pgcrier_last), LATERAL (
                SELECT {id}::int8 FROM {table} WHERE {pending} AND {id} BETWEEN pgcrier_from AND pgcrier_last
                ORDER BY {id} LIMIT 1) AS f(pgcrier_first))
        SELECT (SELECT min(pgcrier_first) FROM pgcrier_span),
               (SELECT (SELECT max({id}) FROM {table}
                        WHERE {pending} AND {id} BETWEEN pgcrier_first AND least(pgcrier_last, $2))
                FROM (SELECT * FROM pgcrier_span WHERE pgcrier_first <= $2 ORDER BY 1 DESC LIMIT 1) s),
               (SELECT paused_at IS NULL FROM pgcrier.outbox WHERE outbox = $1) AND EXISTS (
                   SELECT FROM pgcrier_span, LATERAL (
                       SELECT r.id FROM (SELECT {id} AS id, {lane} AS lane FROM {table} WHERE {pending}) r
                       WHERE r.id BETWEEN pgcrier_first AND least(pgcrier_last, $2) AND CASE
                           WHEN (SELECT f.next_try_at IS NULL FROM pgcrier.failure f
                                 WHERE f.outbox = $1 AND f.row_id = r.id) THEN false
                           ELSE NOT EXISTS (SELECT FROM pgcrier.blockers($1, r.lane, r.id, {holds}) b
                                            WHERE b.next_try_at IS NULL) END
                       ORDER BY r.id LIMIT 1) free)
    $sql$;
BEGIN
    EXECUTE CASE WHEN parts IS NULL THEN pgcrier.expand(outbox, pattern) ELSE pgcrier.fill(pattern, parts) END
    INTO first, last, deliverable USING outbox, through;
END $$;
