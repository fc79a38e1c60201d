CREATE OR REPLACE FUNCTION pgcrier.failures(outbox regclass, most bigint DEFAULT NULL)
RETURNS TABLE (id bigint, event_id uuid, topic text, key text, state text, attempts integer,
               tag text, error text, failed_at timestamptz, next_try_at timestamptz, waiting bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
    -- The first failed and quarantined rows, each with the number of other rows that wait in its
    -- lane, as far as the next million pending rows show.
BEGIN
    RETURN QUERY EXECUTE pgcrier.expand(outbox, $sql$
        WITH listed AS MATERIALIZED (
            SELECT * FROM pgcrier.failure WHERE outbox = $1 ORDER BY row_id LIMIT $2
        ), behind AS MATERIALIZED (
            SELECT lane, count(*) AS waiting, max(id) AS last_id FROM (
                SELECT r.* FROM {spans} AS s(pgcrier_first, pgcrier_last), LATERAL (
                    SELECT {id} AS id, CASE WHEN {id} NOT IN (SELECT * FROM pgcrier.opaque_rows($1)) THEN {lane} END AS lane
                    FROM {table}
                    WHERE {pending} AND {id} > (SELECT min(row_id) FROM listed) AND {id} BETWEEN pgcrier_first AND pgcrier_last
                      AND {id} NOT IN (SELECT row_id FROM listed) ORDER BY {id} LIMIT 1000000) r
                LIMIT 1000000) r
            WHERE lane IN (SELECT lane FROM listed) GROUP BY lane
        )
        SELECT row_id, event_id, topic, key, CASE WHEN next_try_at IS NULL THEN 'quarantined' ELSE 'failed' END,
               attempts, tag, error, failed_at, next_try_at,
               CASE WHEN EXISTS (SELECT FROM pgcrier.blockers($1, listed.lane, last_id, {holds}) b
                                 WHERE b.row_id = listed.row_id) THEN waiting ELSE 0 END
        FROM listed LEFT JOIN behind USING (lane) ORDER BY row_id
    $sql$) USING outbox, most;
END $$;
