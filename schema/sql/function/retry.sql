CREATE OR REPLACE FUNCTION pgcrier.retry(outbox regclass, ids bigint[] DEFAULT NULL)
RETURNS SETOF bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Gives failed or quarantined rows a fresh set of attempts, starting now. Without ids: every
    -- quarantined row. Returns the ids of the rows that it found.
BEGIN
    PERFORM pgcrier.mapping_of(outbox);
    RETURN QUERY
    UPDATE pgcrier.failure f SET attempts = 0, next_try_at = now(), announced = false
    WHERE f.outbox = retry.outbox
      AND CASE WHEN ids IS NULL THEN next_try_at IS NULL ELSE row_id = ANY (ids) END
    RETURNING row_id;
    PERFORM pgcrier.wake(outbox);
END $$;
