-- Who has had a lock on the table named $1 for longest. Their queries could hold users' data.
SELECT string_agg(who, ', ') AS blockers FROM (
    SELECT CASE WHEN l.pid IS NULL THEN 'a prepared transaction'
           ELSE concat('process ', l.pid, ' (', concat_ws(', ', 'role ' || a.usename,
               nullif(a.application_name, ''), a.state,
               'open for ' || pg_catalog.date_trunc('second', pg_catalog.clock_timestamp() - a.xact_start)),
               ')') END AS who
    FROM (SELECT DISTINCT pid FROM pg_catalog.pg_locks
          WHERE relation = pg_catalog.to_regclass($1) AND granted
            AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())) l
    LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = l.pid
    WHERE a.application_name IS DISTINCT FROM pg_catalog.current_setting('application_name') OR a.state <> 'active'
    ORDER BY a.xact_start LIMIT 3) oldest
