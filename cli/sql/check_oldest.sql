-- What holds vacuum back the most, and with it the removal of delivered rows from the indexes.
SELECT * FROM (
  SELECT concat('process ', pid, ' (', concat_ws(', ', 'role ' || usename, nullif(application_name, ''), state,
                'open for ' || date_trunc('second', now() - xact_start)), ')') AS who,
         greatest(age(backend_xmin), age(backend_xid)) AS age, now() - xact_start > '1min' AS long,
         format('end it, if need be with SELECT pg_terminate_backend(%s)', pid) AS fix
  FROM pg_stat_activity
  WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name <> 'pgcrier'
    AND coalesce(backend_type, '') <> 'autovacuum worker' AND coalesce(backend_xmin, backend_xid) IS NOT NULL
  UNION ALL
  SELECT 'prepared transaction ' || gid, age(transaction), now() - prepared > '1min',
         format('COMMIT PREPARED or ROLLBACK PREPARED %L', gid)
  FROM pg_prepared_xacts WHERE database = current_database()
) holder ORDER BY age DESC LIMIT 1
