CREATE OR REPLACE FUNCTION pgcrier.merge_receipts(target regclass, near int8multirange, period interval)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes one of the receipts that a block got within one period. It takes the latest time, so that
    -- no row expires early.
BEGIN
    WITH merged AS (
        DELETE FROM pgcrier.receipt WHERE ctid = ANY (ARRAY(
            SELECT unnest(array_agg(place)) FROM pgcrier.receipts_near(target, near) WHERE NOT discarded
            GROUP BY last_id >> 8, date_bin(period, delivered_at, 'epoch') HAVING count(*) > 1 AND sum(size) <= 256))
        RETURNING last_id, delivered_at, ids, prints
    )
    INSERT INTO pgcrier.receipt (outbox, last_id, delivered_at, ids, prints)
    SELECT target, max(last_id), max(delivered_at), range_agg(named), array_agg(print) FILTER (WHERE print IS NOT NULL)
    FROM (SELECT last_id, delivered_at, unnest(ids) AS named, unnest(prints) AS print FROM merged) r
    GROUP BY last_id >> 8, date_bin(period, delivered_at, 'epoch');
END $$;
