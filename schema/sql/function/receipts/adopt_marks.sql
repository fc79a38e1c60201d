CREATE OR REPLACE FUNCTION pgcrier.adopt_marks(outbox regclass) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
    -- For an outbox that has gone from marks to receipts: writes a receipt for each marked row, after
    -- which the column can be dropped. It keeps no writer waiting. Returns the number of those rows.
DECLARE
    adopted bigint;
BEGIN
    IF pgcrier.mapping_of(outbox) ->> 'progress' IS DISTINCT FROM 'receipts' THEN
        RAISE EXCEPTION '% does not keep its progress in receipts', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set progress: receipts, and migrate';
    END IF;
    EXECUTE pgcrier.expand(outbox, $sql$
        WITH pgcrier_written AS (
            INSERT INTO pgcrier.receipt (outbox, last_id, delivered_at, ids, prints)
            SELECT $1, max(id), max(at), range_agg(pgcrier.span(id, id)), array_agg(uuid_hash_extended(event_id, 0))
            FROM (SELECT {id}::int8, {event_id}, coalesce({expires_from}, now()) FROM {table}
                  WHERE {unmarked} IS FALSE AND (SELECT true {proof} LIMIT 1) IS NULL) AS r(id, event_id, at)
            GROUP BY id >> 8, date_trunc('hour', at) RETURNING cardinality(prints) AS size)
        SELECT coalesce(sum(size), 0) FROM pgcrier_written
    $sql$) INTO adopted USING outbox;
    RETURN adopted;
END $$;
