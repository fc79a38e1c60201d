CREATE OR REPLACE FUNCTION pgcrier.close_gaps(INOUT known pgcrier.progress, parts jsonb, sequence regclass,
                                              top bigint, spared integer)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Raises the floor towards the highest receipt, and takes the gaps below it that hold no pending row
    -- out of the reads. The audit still looks into them. The newest few narrow gaps can be spared, for
    -- writers that bring their own ids.
DECLARE
    goal bigint := least(top, known.drawn);
    writers record;
    below int8multirange;
    closing int8multirange;
BEGIN
    IF known.floor >= goal THEN
        known.floor := goal;
        known.candidate := NULL;
    ELSE
        SELECT * INTO writers FROM pgcrier.holders(pgcrier.tree(known.outbox) || sequence::oid, known.holders);
        IF writers.none OR writers.ended OR known.candidate IS NULL THEN
            known.floor := CASE WHEN writers.none THEN goal WHEN known.candidate <= goal THEN known.candidate
                                ELSE known.floor END;
            known.candidate := goal;
            known.holders := writers.holders;
        END IF;
    END IF;
    below := pgcrier.ids_through(known.floor);
    IF known.urgent THEN
        below := below * pgcrier.ids_through(known.audit_from - 1);
    END IF;
    SELECT known.open * below - coalesce(range_agg(s), '{}') INTO closing
    FROM (SELECT s FROM unnest(known.open * below) s WHERE pgcrier.last_of(s)::numeric - lower(s) < 10000
          ORDER BY s DESC LIMIT spared) newest;
    -- A call has to end in time, and no gap may always be left for the next.
    SELECT coalesce(range_agg(s), '{}') INTO closing FROM (SELECT s FROM unnest(closing) s ORDER BY random() LIMIT 100000) r;
    known.open := known.open - closing + pgcrier.narrow(parts, closing);
    known.doubted := known.doubted - below + pgcrier.narrow(parts, known.doubted * below);
END $$;
