CREATE OR REPLACE FUNCTION pgcrier.capture_cause(outbox regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why an outbox's topic may differ from the table that it captures; null if it does not, or if it
    -- captures none. It needs no sidecar to have noticed.
DECLARE
    c pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_cause.outbox);
BEGIN
    RETURN CASE WHEN c.source IS NOT NULL THEN coalesce(
        'its capture is broken: ' || pgcrier.capture_trouble(c),
        'its capture has a gap: ' || coalesce(
            (SELECT cause FROM pgcrier.gap WHERE capture = c.spec ->> 'name' AND relies_on IS NULL
             ORDER BY opened_at LIMIT 1),
            (SELECT pgcrier.capture_missed(c, pgcrier.capture_facts(c)) LIMIT 1))
        || '; pgcrier verify --repair closes it') END;
END $$;
