CREATE OR REPLACE FUNCTION pgcrier.capture_review(name text) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Records the gaps that have opened since a capture was last looked at, and returns their causes.
    -- It writes nothing unless something has changed.
BEGIN
    IF NOT EXISTS (SELECT FROM pgcrier.watched w, pgcrier.capture c
                   WHERE w.capture = name AND c.spec ->> 'name' = name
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
        SELECT c, pgcrier.capture_facts(c) AS facts FROM pgcrier.capture c WHERE c.spec ->> 'name' = name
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
CREATE OR REPLACE FUNCTION pgcrier.capture_watch(outbox regclass, OUT cause text, OUT due bigint, OUT snapshots boolean,
                                                 OUT unfinished boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET lock_timeout = '50ms' AS $$
    -- What a sidecar calls for each outbox, every few seconds: records the gaps of its captures, and tells
    -- what is wrong and whether initial snapshots are left. "due" is null unless a migration is, and changes
    -- with what that would do. If many tables have changed it returns "unfinished", to be called again.
DECLARE
    declared pgcrier.capture_set := (SELECT s FROM pgcrier.capture_set s WHERE s.outbox = $1);
    deadline timestamptz;
    entry record;
    found_trouble text;
BEGIN
    unfinished := false;
    FOR entry IN SELECT *, (capture).spec ->> 'name' AS name FROM pgcrier.capture_survey(outbox, declared.patterns)
                 WHERE standing = 'stale' ORDER BY random() LOOP
        deadline := coalesce(deadline, clock_timestamp() + interval '400ms');
        unfinished := clock_timestamp() > deadline;
        EXIT WHEN unfinished;
        BEGIN
            PERFORM pgcrier.capture_review(entry.name);
            found_trouble := (pgcrier.capture_trouble(entry.capture)).cause;
            UPDATE pgcrier.watched SET print = entry.print, trouble = found_trouble,
                is_due = found_trouble IS NOT NULL OR pgcrier.capture_is_outgrown(entry.capture)
            WHERE capture = entry.name;
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        WHEN OTHERS THEN
            UPDATE pgcrier.watched SET print = NULL, trouble = format('%s cannot be checked: %s', entry.source, SQLERRM)
            WHERE capture = entry.name;
        END;
    END LOOP;
    cause := (pgcrier.capture_health(outbox, reviewed => true)).cause;
    SELECT CASE WHEN count(*) = 0 AND declared.outbox IS NULL THEN 0 ELSE
               bit_xor(hashtextextended(concat(standing, "table", source::oid), coalesce(print, 0))) FILTER (WHERE is_due) END,
           bool_or(standing <> 'gone' AND (capture).spec ? 'initial' AND NOT (capture).snapshotted)
    INTO due, snapshots FROM pgcrier.capture_survey(outbox, declared.patterns, reviewed => true);
END $$;
