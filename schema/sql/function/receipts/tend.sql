CREATE OR REPLACE FUNCTION pgcrier.tend(target regclass, parts jsonb, sequence regclass, has_floor boolean,
    period interval, starting boolean, afresh boolean, audits boolean, own_changes bigint, purged_through bigint,
    OUT top bigint, OUT changed boolean, OUT auditing boolean, OUT urgent boolean, OUT reopened boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Keeps an outbox's receipts few and its reads short, and finds the pending rows that reads miss.
    -- It needs no lease and locks no row of the table: all that it stores follows from the receipts.
    --
    -- own_changes counts the rows that the caller has deleted or scrubbed since its last call, and
    -- purged_through is the highest id that retention has passed. "top" is the highest id of any receipt.
DECLARE
    old pgcrier.progress;
    known pgcrier.progress;
    trusted int8multirange;
BEGIN
    -- Without receipts nothing can be hidden, and many outboxes start sooner for it.
    IF starting AND NOT EXISTS (SELECT FROM pgcrier.receipt WHERE outbox = target) THEN
        DELETE FROM pgcrier.progress WHERE outbox = target;
        INSERT INTO pgcrier.progress (outbox, open, doubted, file, urgent, inserted, removed, deep_on)
        SELECT target, pgcrier.ids_through(), '{}', coalesce(pg_relation_filenode(target), 0), false,
               inserted, removed, current_date
        FROM pgcrier.writes(target) ON CONFLICT DO NOTHING;
        SELECT false, false, false, false INTO changed, auditing, urgent, reopened;
        RETURN;
    END IF;
    SELECT * INTO old FROM pgcrier.progress WHERE outbox = target;
    known := old;
    known.outbox := target;
    known.removed := CASE WHEN NOT starting THEN known.removed + own_changes END;
    -- An owner can still settle rows of the old file after its audit of the new one, so the takeover
    -- that follows audits again.
    known.file := CASE WHEN starting AND known.reaudit THEN NULL ELSE known.file END;
    known := pgcrier.suspect(known, parts, sequence);
    known.reaudit := NOT starting AND (known.reaudit OR known.file <> old.file) IS TRUE;
    IF purged_through IS NOT NULL THEN
        known.doubted := known.doubted + pgcrier.trim_receipts(target, parts, -9223372036854775808, purged_through, 2048);
    END IF;
    IF audits AND (known.audit_from IS NULL OR afresh AND NOT known.urgent) THEN
        known := pgcrier.audit_begin(known, (parts ->> 'unique')::boolean);
    END IF;
    reopened := known.urgent;
    IF known.audit_from IS NOT NULL AND (audits OR known.urgent) THEN
        known := pgcrier.audit_step(known, parts, period);
    END IF;

    top := (SELECT max(last_id) FROM pgcrier.receipt WHERE outbox = target);
    known.open := known.open + (pgcrier.ids_through() - pgcrier.ids_through(top));
    known.doubted := known.doubted * pgcrier.ids_through(top);
    trusted := known.open * CASE WHEN known.urgent THEN pgcrier.ids_through(known.audit_from - 1)
                                 ELSE pgcrier.ids_through() END;
    PERFORM pgcrier.merge_receipts(target, trusted, period);
    known.open := known.open - trusted + pgcrier.without_receipts(target, trusted);
    IF top IS NOT NULL THEN
        known := pgcrier.close_gaps(known, parts, sequence, top, CASE WHEN has_floor THEN 0 ELSE 32 END);
    END IF;

    reopened := reopened OR NOT (old.open @> known.open AND old.doubted @> known.doubted);
    IF reopened AND NOT starting THEN
        PERFORM pgcrier.revise(target);
    END IF;
    auditing := known.audit_from IS NOT NULL;
    urgent := known.urgent;
    changed := known IS DISTINCT FROM old;
    IF changed THEN
        INSERT INTO pgcrier.progress SELECT known.* ON CONFLICT (outbox) DO UPDATE
        SET (open, doubted, file, drawn, floor, candidate, holders, audit_from, deep, urgent, inserted, removed, deep_on, reaudit)
          = (known.open, known.doubted, known.file, known.drawn, known.floor, known.candidate, known.holders,
             known.audit_from, known.deep, known.urgent, known.inserted, known.removed, known.deep_on, known.reaudit);
    END IF;
END $$;
