DO $$
    -- pgcrier's guard: it ends this sidecar's other sessions if the sidecar freezes in the middle of
    -- a request or its result. It runs for as long as the sidecar does, and commits
    -- every second.
DECLARE
    -- A session and its statement, once for each second in a row that it has waited for its client.
    waits text[] := '{}';
BEGIN
    LOOP
        BEGIN
            PERFORM pg_sleep(1);
        EXCEPTION WHEN query_canceled THEN
            RETURN; -- This is how the sidecar stops it, and needs no line in the server's log.
        END;
        waits := ARRAY(
            SELECT wait
            FROM (SELECT concat(pid, ' ', query_start) FROM pg_stat_activity
                  WHERE wait_event_type = 'Client' AND state <> 'idle' AND usename = session_user
                 ) AS waiting(wait),
                 generate_series(0, least(cardinality(array_positions(waits, wait)), 5)));
        IF cardinality(waits) >= 5 THEN
            PERFORM pg_terminate_backend(pid)
            FROM (SELECT a.pid
                  FROM pg_stat_activity a
                  JOIN pg_locks theirs ON theirs.pid = a.pid AND theirs.locktype = 'advisory'
                  JOIN pg_locks mine USING (locktype, database, classid, objsubid)
                  WHERE mine.pid = pg_backend_pid()
                    AND cardinality(array_positions(waits, concat(a.pid, ' ', a.query_start))) >= 5
                  OFFSET 0) AS frozen;
        END IF;
        COMMIT;
    END LOOP;
END $$
