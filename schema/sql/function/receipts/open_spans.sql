CREATE OR REPLACE FUNCTION pgcrier.open_spans(target regclass, usurper bigint,
                                              firsts bigint[] DEFAULT '{-9223372036854775808}',
                                              lasts bigint[] DEFAULT '{9223372036854775807}')
RETURNS TABLE (first bigint, last bigint) LANGUAGE plpgsql STABLE ROWS 1
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET jit = off AS $$
    -- The parts of those ascending ranges in which a pending row can be, so that a read need not walk
    -- over the history. It leaves nothing out after a sign that ids have come again: the table has
    -- another file, or there is a usurper, a pending row with an id that a receipt names.
DECLARE
    known pgcrier.progress;
    wanted int8multirange := (SELECT range_agg(pgcrier.span(f, l)) FROM unnest(firsts, lasts) AS r(f, l));
    tail bigint;
BEGIN
    SELECT * INTO known FROM pgcrier.progress WHERE outbox = target;
    IF known.file = coalesce(pg_relation_filenode(target), 0) AND (usurper <@ known.doubted) IS NOT FALSE THEN
        -- The receipts since the last tending lie in the last open range, or else cost a look at each row.
        tail := coalesce(upper(pgcrier.ids_through() - known.open), -9223372036854775808);
        SELECT wanted * (known.open - coalesce(range_agg(named), '{}') + known.doubted + (pgcrier.ids_through()
                   - pgcrier.ids_through((SELECT max(last_id) FROM pgcrier.receipt WHERE outbox = target))))
        INTO wanted FROM (SELECT unnest(ids) FROM pgcrier.receipt
                          WHERE outbox = target AND last_id >= greatest(tail, firsts[1])) AS r(named);
    END IF;
    RETURN QUERY SELECT lower(s), pgcrier.last_of(s) FROM unnest(wanted) s;
END $$;
