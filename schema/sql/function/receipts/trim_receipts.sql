CREATE OR REPLACE FUNCTION pgcrier.trim_receipts(target regclass, parts jsonb, first bigint, last bigint,
                                                 most integer DEFAULT NULL)
RETURNS int8multirange LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Compares receipts with the table, and takes out of them the rows that are not there. Returns the
    -- ids that a delivered row shares with a pending one, which happens only if ids are not unique.
DECLARE
    shared int8multirange;
BEGIN
    EXECUTE pgcrier.fill($sql$
        WITH pgcrier_differing AS MATERIALIZED (
            SELECT r.*, kept.* FROM (
                SELECT * FROM (
                    SELECT ctid, blind, last_id, ids, prints FROM pgcrier.receipt
                    WHERE outbox = $1 AND last_id BETWEEN $2 AND $3 ORDER BY last_id LIMIT $4
                ) AS r(pgcrier_place, pgcrier_blind, pgcrier_last, pgcrier_ids, pgcrier_prints)
                WHERE (SELECT sum(print) FROM unnest(pgcrier_prints) print) IS DISTINCT FROM (
                    SELECT sum({print}) FROM {table}
                    WHERE {id} BETWEEN lower(pgcrier_ids) AND pgcrier_last AND pgcrier_ids @> {id}::int8)
                OFFSET 0) r,
            LATERAL (
                SELECT range_agg(pgcrier.span(id, id)) FILTER (WHERE proved) AS ids, max(id) FILTER (WHERE proved) AS last,
                       array_agg(print) FILTER (WHERE proved) AS prints,
                       range_agg(pgcrier.span(id, id)) FILTER (WHERE pending) AS pending
                FROM (SELECT {id}::int8, {print}, {print} = ANY (pgcrier_prints),
                             CASE WHEN ({print} = ANY (pgcrier_prints)) IS NOT TRUE THEN {pending} END
                      FROM {table} WHERE {id} BETWEEN lower(pgcrier_ids) AND pgcrier_last AND pgcrier_ids @> {id}::int8
                      OFFSET 0) AS f(id, print, proved, pending)) kept
        ), pgcrier_removed AS (
            DELETE FROM pgcrier.receipt WHERE ctid = ANY (ARRAY(
                SELECT pgcrier_place FROM pgcrier_differing WHERE ids IS DISTINCT FROM pgcrier_ids))
            RETURNING ctid AS pgcrier_place, discarded, delivered_at
        ), pgcrier_rewritten AS (
            INSERT INTO pgcrier.receipt (outbox, discarded, blind, last_id, delivered_at, ids, prints)
            SELECT $1, discarded, pgcrier_blind, last, delivered_at, ids, prints
            FROM pgcrier_differing JOIN pgcrier_removed USING (pgcrier_place) WHERE ids IS NOT NULL
        )
        SELECT coalesce(range_agg(s), '{}') FROM pgcrier_differing, unnest(pending * ids) s
    $sql$, parts) INTO shared USING target, first, last, most;
    RETURN shared;
END $$;
