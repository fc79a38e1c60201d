CREATE OR REPLACE FUNCTION pgcrier.discard(outbox regclass, ids bigint[] DEFAULT NULL,
                                           scrub boolean DEFAULT false)
RETURNS SETOF bigint LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 1 SET jit = off AS $$
    -- Gives failed or quarantined rows up: moves them from the outbox to pgcrier.discarded, without
    -- their content if scrub is set, and lets their keys go on. Without ids: every quarantined row.
    -- Returns the ids of the rows that it found. A table whose rows are only read keeps them, and they
    -- get receipts that say so.
DECLARE
    deleting constant text := $sql$
        removed AS (
            DELETE FROM {table} pgcrier_row
            WHERE {id} = ANY (ARRAY(SELECT row_id FROM given_up)) AND {pending}
            RETURNING {id} AS row_id, CASE WHEN NOT $3 THEN to_json(pgcrier_row.*) END AS content)$sql$;
    leaving constant text := $sql$
        removed AS MATERIALIZED (
            SELECT {id}::int8 AS row_id, CASE WHEN NOT $3 THEN to_json(pgcrier_row.*) END AS content, xmin::text::int8 AS version
            FROM {table} pgcrier_row WHERE {id} = ANY (ARRAY(SELECT row_id FROM given_up)) AND {pending}
        ), noted AS (
            INSERT INTO pgcrier.receipt (outbox, discarded, blind, last_id, ids, prints)
            SELECT outbox, true, event_id IS NULL, row_id, int8multirange(pgcrier.span(row_id, row_id)),
                   ARRAY[coalesce(uuid_hash_extended(event_id, 0), version)]
            FROM given_up JOIN removed USING (row_id))$sql$;
BEGIN
    -- The registered mapping may be older than the sidecar's, so it must not move failures to other lanes.
    PERFORM pgcrier.prune_failures(outbox,
        pgcrier.mapping_of(outbox) || jsonb_build_object('table', pgcrier.expand(outbox, '{table}'),
                                                         'pending', pgcrier.expand(outbox, '{pending}')),
        -9223372036854775807, 9223372036854775807, follows => false);
    RETURN QUERY EXECUTE pgcrier.expand(outbox, $sql$
        WITH given_up AS (
            DELETE FROM pgcrier.failure WHERE outbox = $1
            AND CASE WHEN $2 IS NULL THEN next_try_at IS NULL ELSE row_id = ANY ($2) END
            RETURNING *
        ), $sql$ || CASE WHEN pgcrier.mapping_of(outbox) ? 'leaves_rows' THEN leaving ELSE deleting END || $sql$
        INSERT INTO pgcrier.discarded (outbox, row_id, event_id, topic, key, attempts, tag, error, content)
        SELECT outbox, row_id, event_id, topic, key, attempts, tag, error, content
        FROM given_up JOIN removed USING (row_id)
        RETURNING row_id
    $sql$) USING outbox, ids, scrub;
    PERFORM pgcrier.wake(outbox);
END $$;
