CREATE OR REPLACE FUNCTION pgcrier.receipts_near(target regclass, near int8multirange)
RETURNS TABLE (place tid, last_id bigint, delivered_at timestamptz, discarded boolean, ids int8multirange,
               size integer)
LANGUAGE sql STABLE AS $$
    -- The receipts of the blocks that those ids lie in. It has no SET clause, so that it is inlined.
    SELECT r.* FROM unnest((SELECT range_agg(pgcrier.span(lower(s) & ~255, pgcrier.last_of(s) | 255))
                            FROM unnest(near) s)) blocks,
    LATERAL (SELECT ctid, last_id, delivered_at, discarded, ids, cardinality(prints) FROM pgcrier.receipt
             WHERE outbox = target AND last_id BETWEEN lower(blocks) AND pgcrier.last_of(blocks) OFFSET 0) r
$$;
CREATE OR REPLACE FUNCTION pgcrier.without_receipts(target regclass, wanted int8multirange) RETURNS int8multirange
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Those of the ids that no receipt names.
BEGIN
    RETURN wanted - coalesce((SELECT range_agg(named) FROM (
        SELECT unnest(ids) FROM pgcrier.receipts_near(target, wanted)) AS r(named)), '{}');
END $$;
