CREATE OR REPLACE FUNCTION pgcrier.capture_inspect(capture pgcrier.capture, source regclass, settings jsonb,
                                                   OUT trouble text, OUT missed text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- What is wrong with a table that the watch has yet to look at. Without a capture, it is judged by the
    -- settings. Nothing can be told while it is locked.
BEGIN
    IF capture.source IS NULL THEN
        trouble := coalesce(pgcrier.capture_refusal(settings, source), CASE WHEN pgcrier.has_pages(source)
            THEN format('%s is not captured yet; pgcrier migrate captures it, or says why it cannot', source) END);
    ELSE
        trouble := (pgcrier.capture_trouble(capture)).cause;
        missed := CASE WHEN trouble IS NULL THEN (SELECT pgcrier.capture_missed(capture, pgcrier.capture_facts(capture)) LIMIT 1) END;
    END IF;
    RAISE SQLSTATE 'CR000'; -- which releases the locks
EXCEPTION WHEN SQLSTATE 'CR000' OR lock_not_available THEN
    NULL;
WHEN OTHERS THEN
    trouble := format('%s cannot be checked: %s', source, SQLERRM);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_health(outbox regclass, reviewed boolean DEFAULT false,
                                                  OUT kind text, OUT cause text, OUT since timestamptz)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Why an outbox's topics may differ from the tables that it captures. The kind is 'broken' or 'gap', or
    -- null if they do not. Of many tables it names one, and counts the others. Unless the watch has just
    -- been there, it also looks for what nobody has recorded yet.
DECLARE
    declared pgcrier.capture_set := (SELECT s FROM pgcrier.capture_set s WHERE s.outbox = $1);
    hurry_at constant timestamptz := clock_timestamp() + interval '500ms';
    is_idle boolean;
    entry record;
    seen record;
    broken text[] := '{}';
    gaps text[] := '{}';
BEGIN
    is_idle := (SELECT max(snapshot_at) FROM pgcrier.capture c WHERE c.outbox = $1) < now() - interval '45s';
    IF is_idle IS NULL AND declared.outbox IS NULL THEN
        RETURN;
    END IF;
    FOR entry IN
        SELECT s.*, (s.capture).spec, g.cause AS gap, g.opened_at FROM pgcrier.capture_survey(outbox, declared.patterns, reviewed) s
        LEFT JOIN LATERAL (SELECT * FROM pgcrier.gap g WHERE g.capture = (s.capture).spec ->> 'name' AND relies_on IS NULL
                           ORDER BY opened_at LIMIT 1) g ON true
        WHERE standing <> 'gone' ORDER BY standing <> 'seen', "table"
    LOOP
        since := least(since, entry.opened_at);
        SELECT entry.trouble, NULL::text AS missed INTO seen;
        IF entry.standing <> 'seen' AND (cardinality(broken || gaps) = 0 OR clock_timestamp() < hurry_at) THEN
            seen := pgcrier.capture_inspect(entry.capture, entry.source, declared.settings || jsonb_build_object('table', entry."table"));
        END IF;
        broken := broken || array_remove(ARRAY[coalesce(seen.trouble, CASE
            WHEN (entry.spec -> 'settings') - 'table' <> declared.settings - 'name'
                THEN format('%s is captured with earlier settings; pgcrier migrate mends that, or says why it cannot', entry.source)
            WHEN entry.spec ? 'initial' AND NOT (entry.capture).snapshotted AND (is_idle OR (entry.capture).snapshot_error IS NOT NULL)
                THEN format('the initial snapshot of %s is not moving: %s', entry.source, coalesce((entry.capture).snapshot_error,
                            'no sidecar is running, or its log says why')) END)], NULL);
        gaps := gaps || array_remove(ARRAY[CASE WHEN declared.outbox IS NULL THEN '' ELSE entry.source::text || ': ' END
                                           || coalesce(entry.gap, seen.missed)], NULL);
    END LOOP;
    SELECT c.kind, format(pattern, causes[1], CASE WHEN cardinality(causes) > 1 THEN format(' (one of %s tables)', cardinality(causes)) END)
    INTO kind, cause FROM (VALUES ('broken', broken, 'its capture is broken: %s%s'),
                                  ('gap', gaps, 'its capture has a gap: %s%s; pgcrier verify --repair closes it')) c(kind, causes, pattern)
    WHERE causes <> '{}' LIMIT 1;
END $$;
