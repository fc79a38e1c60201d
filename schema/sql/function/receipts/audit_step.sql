CREATE OR REPLACE FUNCTION pgcrier.audit_step(INOUT known pgcrier.progress, parts jsonb, period interval)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Audits the next few blocks, and opens the ids of the pending rows that reads would miss there.
    -- Every pass looks into the gaps between the receipts. A deep one first compares the prints, which
    -- turns the id of a row that has gone or been replaced into a gap.
DECLARE
    last bigint := coalesce((
        SELECT last_id | 255 FROM pgcrier.receipt WHERE outbox = known.outbox AND last_id >= known.audit_from
        ORDER BY last_id OFFSET CASE WHEN known.deep THEN 256 ELSE 2048 END LIMIT 1), 9223372036854775807);
    part int8multirange := int8multirange(pgcrier.span(known.audit_from, last));
BEGIN
    IF known.urgent THEN
        -- Where an id can be there twice, a sequence that was wound back will meet every receipt again.
        known.doubted := known.doubted - part * pgcrier.ids_through(
            CASE WHEN (parts ->> 'unique')::boolean THEN last ELSE coalesce(known.drawn, last) END);
    END IF;
    IF known.deep THEN
        known.doubted := known.doubted + pgcrier.trim_receipts(known.outbox, parts, known.audit_from, last);
        PERFORM pgcrier.merge_receipts(known.outbox, part, period);
    END IF;
    known.open := known.open + pgcrier.narrow(parts, pgcrier.without_receipts(known.outbox, part - known.open));
    known.audit_from := nullif(last, 9223372036854775807) + 1;
    known.urgent := known.urgent AND known.audit_from IS NOT NULL;
END $$;
