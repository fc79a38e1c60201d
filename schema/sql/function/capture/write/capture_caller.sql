CREATE OR REPLACE FUNCTION pgcrier.capture_caller_is_plain(source regclass) RETURNS boolean
LANGUAGE sql STABLE AS $$
    -- No role is granted the use of schema pgcrier_capture, so only a trigger can call a capture's
    -- function. The exception is a member of pg_read_all_data, who must not forge events.
    SELECT NOT pg_catalog.pg_has_role(session_user, 'pg_read_all_data', 'MEMBER')
        OR pg_catalog.has_table_privilege(session_user, source, 'DELETE')
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_caller_writes(source regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- Whether the session is writing to the table, as its locks show.
BEGIN
    RETURN EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'
                   AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
                   AND (source IN (SELECT pg_partition_ancestors(relation))
                        OR relation IN (SELECT oid FROM pgcrier.members(source))));
END $$;
