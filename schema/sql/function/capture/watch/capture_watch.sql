CREATE OR REPLACE FUNCTION pgcrier.capture_review(outbox regclass) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Records the gaps that have opened since a capture was last looked at, and returns their causes.
    -- It writes nothing unless something has changed.
DECLARE
    name text := (SELECT spec ->> 'name' FROM pgcrier.capture c WHERE c.outbox = capture_review.outbox);
BEGIN
    IF NOT EXISTS (SELECT FROM pgcrier.watched w, pgcrier.capture c
                   WHERE w.capture = name AND c.outbox = capture_review.outbox
                     AND (w.facts <> pgcrier.capture_facts(c)
                          OR EXISTS (SELECT FROM pgcrier.gap WHERE capture = name AND relies_on IS NOT NULL)
                          OR EXISTS (SELECT FROM pgcrier.gap WHERE capture = name OFFSET 100))) THEN
        RETURN;
    END IF;
    PERFORM FROM pgcrier.watched WHERE capture = name FOR UPDATE;

    -- One statement, so that the facts and the writers' notes are those of one moment. The gaps that
    -- writers have recorded are merged under a new id, which a repair that is under way cannot close.
    RETURN QUERY
    WITH now AS MATERIALIZED (
        SELECT c, pgcrier.capture_facts(c) AS facts FROM pgcrier.capture c WHERE c.outbox = capture_review.outbox
    ), missed AS MATERIALIZED (
        SELECT cause FROM now, pgcrier.capture_missed(c, facts) cause
    ), remembered AS (
        UPDATE pgcrier.watched w SET facts = now.facts FROM now WHERE w.capture = name
    ), taken AS (
        DELETE FROM pgcrier.gap WHERE capture = name AND EXISTS (SELECT FROM missed HAVING count(*) >= 0)
          AND (relies_on IS NOT NULL OR EXISTS (SELECT FROM pgcrier.gap WHERE capture = name AND relies_on IS NULL OFFSET 100))
        RETURNING *
    ), opened AS (
        INSERT INTO pgcrier.gap (capture, opened_at, cause)
        (SELECT name, min(opened_at), cause FROM taken WHERE relies_on IS NULL GROUP BY cause ORDER BY 2 LIMIT 10)
        UNION ALL (SELECT name, clock_timestamp(), cause FROM missed LIMIT 10)
    )
    TABLE missed;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_watch(outbox regclass, OUT cause text, OUT is_due boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- What a sidecar calls for each capture, every few seconds: records its gaps, and tells what is
    -- wrong and whether a migration is due.
DECLARE
    capture pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_watch.outbox);
BEGIN
    PERFORM pgcrier.capture_review(outbox);
    cause := pgcrier.capture_cause(outbox, reviewed => true);
    is_due := capture.source IS NULL OR starts_with(cause, 'its capture is broken') IS TRUE
        OR pgcrier.capture_is_outgrown(capture);
END $$;
