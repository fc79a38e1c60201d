-- Statements that fail while a sidecar is running.
DECLARE
    running text := (
        SELECT name FROM (SELECT name, watched, expires_at FROM pgcrier.sidecar
                          UNION ALL SELECT owner, watched, max(expires_at) FROM pgcrier.lease GROUP BY 1, 2
                          UNION ALL SELECT owner, watched, max(expires_at) FROM pgcrier.feed GROUP BY 1, 2) s
        WHERE name IS NOT NULL AND pgcrier.is_alive(name, watched, expires_at) LIMIT 1);
BEGIN
    IF running IS NOT NULL THEN
        RAISE EXCEPTION 'sidecar % is running, and would install pgcrier again', running USING ERRCODE = 'object_in_use',
            HINT = 'stop every sidecar first; behind a pooler, one that was killed counts until its lease ends';
    END IF;
END;
