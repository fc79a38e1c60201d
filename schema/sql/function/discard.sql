CREATE OR REPLACE FUNCTION pgcrier.discard(outbox regclass, ids bigint[] DEFAULT NULL,
                                           scrub boolean DEFAULT false)
RETURNS SETOF bigint LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 1 AS $$
    -- Gives failed or quarantined rows up: moves them from the outbox to pgcrier.discarded, without
    -- their content if scrub is set, and lets their keys go on. Without ids: every quarantined row.
    -- Returns the ids of the rows that it found.
BEGIN
    -- The registered mapping may be older than the sidecar's, so it must not move failures to other lanes.
    PERFORM pgcrier.prune_failures(outbox,
        pgcrier.mapping_of(outbox) || jsonb_build_object('table', pgcrier.expand(outbox, '{table}')),
        -9223372036854775807, 9223372036854775807, follows => false);
    RETURN QUERY EXECUTE pgcrier.expand(outbox, $sql$
        WITH given_up AS (
            DELETE FROM pgcrier.failure WHERE outbox = $1
            AND CASE WHEN $2 IS NULL THEN next_try_at IS NULL ELSE row_id = ANY ($2) END
            RETURNING *
        ), removed AS (
            DELETE FROM {table} pgcrier_row
            WHERE {id} = ANY (ARRAY(SELECT row_id FROM given_up)) AND {pending}
            RETURNING {id} AS row_id, CASE WHEN NOT $3 THEN to_json(pgcrier_row.*) END AS content
        )
        INSERT INTO pgcrier.discarded (outbox, row_id, event_id, topic, key, attempts, tag, error, content)
        SELECT outbox, row_id, event_id, topic, key, attempts, tag, error, content
        FROM given_up JOIN removed USING (row_id)
        RETURNING row_id
    $sql$) USING outbox, ids, scrub;
    PERFORM pgcrier.wake(outbox);
END $$;
