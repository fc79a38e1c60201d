CREATE OR REPLACE FUNCTION pgcrier.capture_cause(outbox regclass, reviewed boolean DEFAULT false) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Why an outbox's topic may differ from the table that it captures; null if it does not, or if it
    -- captures none. Unless the capture has just been reviewed, it also looks for gaps that nobody has
    -- recorded yet.
DECLARE
    c pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_cause.outbox);
BEGIN
    RETURN CASE WHEN c.source IS NOT NULL THEN coalesce(
        'its capture is broken: ' || pgcrier.capture_trouble(c),
        'its capture has a gap: ' || coalesce(
            (SELECT cause FROM pgcrier.gap WHERE capture = c.spec ->> 'name' AND relies_on IS NULL
             ORDER BY opened_at LIMIT 1),
            CASE WHEN NOT reviewed THEN (SELECT pgcrier.capture_missed(c, pgcrier.capture_facts(c)) LIMIT 1) END)
        || '; pgcrier verify --repair closes it') END;
END $$;
