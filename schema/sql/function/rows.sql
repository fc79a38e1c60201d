CREATE OR REPLACE FUNCTION pgcrier.rows(outbox regclass, id bigint DEFAULT NULL,
                                        key text DEFAULT NULL, most integer DEFAULT 100)
RETURNS TABLE (row_id bigint, event_id uuid, row_key text, topic text, state text,
               created_at timestamptz, published_at timestamptz, attempts integer,
               next_try_at timestamptz, tag text, error text, waits_for bigint)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
    -- The history of the newest rows: of one id, of one key, or of any. The state is pending,
    -- processing, delivered, failed, quarantined or discarded; or ignored, while custom.pending is
    -- null. waits_for is the earlier row that holds a pending one up.
BEGIN
    RETURN QUERY EXECUTE pgcrier.expand(outbox, $sql$
        WITH found AS MATERIALIZED (
            SELECT {id}::bigint AS id, {pending} OR {early} AS pending,
                   CASE WHEN pgcrier_clear THEN {event_id} END AS event_id,
                   CASE WHEN pgcrier_clear THEN left({key}, 300) END AS key,
                   CASE WHEN pgcrier_clear THEN left({topic}, 300) END AS topic,
                   CASE WHEN pgcrier_clear THEN {lane} END AS lane,
                   CASE WHEN pgcrier_clear THEN {created_at} END AS created_at, {published_at} AS published_at
            FROM {table}, LATERAL (SELECT {id} NOT IN (SELECT * FROM pgcrier.opaque_rows($1)) AS pgcrier_clear) pgcrier_c
            WHERE ($2 IS NULL OR {id} = $2) AND ($3 IS NULL OR CASE WHEN pgcrier_clear THEN {key} = $3 END)
              AND NOT {discarded}
            ORDER BY {id} DESC LIMIT $4
        ), claimed AS MATERIALIZED (
            SELECT unnest(ids) AS id FROM pgcrier.claim WHERE outbox = $1
        )
        SELECT r.id, coalesce(r.event_id, f.event_id), r.key, r.topic,
               CASE WHEN r.pending IS NULL THEN 'ignored'
                    WHEN NOT r.pending THEN 'delivered'
                    WHEN r.id IN (TABLE claimed) THEN 'processing'
                    WHEN f.next_try_at IS NOT NULL THEN 'failed'
                    WHEN f.row_id IS NOT NULL THEN 'quarantined' ELSE 'pending' END,
               r.created_at, CASE WHEN NOT r.pending THEN r.published_at END,
               coalesce(f.attempts, 0), f.next_try_at, f.tag, f.error,
               (SELECT min(b.row_id) FROM pgcrier.blockers($1, r.lane, r.id, {holds}) b WHERE r.pending)
        FROM found r LEFT JOIN pgcrier.failure f ON f.outbox = $1 AND f.row_id = r.id
        UNION ALL
        SELECT row_id, event_id, key, topic, 'discarded', NULL, NULL, attempts, NULL, tag, error, NULL
        FROM pgcrier.discarded
        WHERE outbox = $1 AND ($2 IS NULL OR row_id = $2) AND ($3 IS NULL OR key = $3)
        ORDER BY 1 DESC LIMIT $4
    $sql$) USING outbox, id, key, most;
END $$;
