CREATE OR REPLACE FUNCTION pgcrier.redeem_receipts(target regclass, parts jsonb) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- For an outbox that has gone from receipts to marks: marks the rows that its first few receipts
    -- prove, and deletes those. Returns whether more are left.
DECLARE
    used record;
BEGIN
    SELECT min(lower(ids)) AS first, max(last_id) | 255 AS last INTO used
    FROM (SELECT * FROM pgcrier.receipt WHERE outbox = target ORDER BY last_id LIMIT 64) r;
    IF used.first IS NULL THEN
        RETURN false;
    END IF;
    -- Such an outbox deletes what it has sent, and would do that to every row that has been kept.
    IF parts ->> 'mark' !~ '[^[:space:]]' THEN
        RAISE EXCEPTION '% has receipts, and no mark to take their place', target
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set progress: receipts';
    END IF;
    EXECUTE pgcrier.fill('UPDATE {table} SET {mark}
                          WHERE {id} BETWEEN $1 AND $2 AND {pending} AND (SELECT true {proof} LIMIT 1)', parts)
    USING used.first & ~255, used.last;
    DELETE FROM pgcrier.receipt WHERE outbox = target AND last_id <= used.last;
    DELETE FROM pgcrier.progress WHERE outbox = target;
    RETURN EXISTS (SELECT FROM pgcrier.receipt WHERE outbox = target);
END $$;
