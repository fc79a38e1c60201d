CREATE OR REPLACE FUNCTION pgcrier.audit_begin(INOUT known pgcrier.progress, ids_are_unique boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Begins a pass of the audit, unless the server's counters show that nothing has been written since
    -- the last. A row can take a delivered row's id only after that was removed, so only then is the
    -- pass deep. The counters lag and can be lost, so it is also deep once a day, and for a small table.
DECLARE
    counted record := pgcrier.writes(known.outbox);
    deep boolean;
BEGIN
    IF counted.inserted < known.inserted THEN
        known.removed := NULL;
    END IF;
    deep := (counted.removed <= known.removed AND known.deep_on = current_date
             AND (ids_are_unique OR counted.inserted = known.inserted)) IS NOT TRUE
        OR (SELECT true FROM pgcrier.receipt WHERE outbox = known.outbox ORDER BY last_id OFFSET 64 LIMIT 1) IS NULL;
    IF deep OR counted.inserted <> known.inserted THEN
        known.audit_from := -9223372036854775808;
        known.deep := deep;
        known.inserted := counted.inserted;
        known.removed := greatest(known.removed, counted.removed);
        known.deep_on := current_date;
    END IF;
END $$;
