CREATE OR REPLACE FUNCTION pgcrier.sessions(sidecar text) RETURNS SETOF integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- The process ids of a sidecar's sessions. Each holds an advisory lock whose key starts with the
    -- hash of the sidecar's name. Any role can take such a lock, so only those count that may act
    -- as a sidecar.
BEGIN
    RETURN QUERY
    SELECT l.pid FROM pg_locks l, pg_stat_get_activity(l.pid) a
    WHERE l.locktype = 'advisory' AND l.classid = hashtext(sidecar)::oid AND l.objsubid = 2
      AND l.mode = 'ShareLock' AND l.granted
      AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND CASE WHEN has_table_privilege(a.usesysid, 'pgcrier.sidecar', 'INSERT') THEN true
               ELSE EXISTS (SELECT FROM pg_roles r WHERE pg_has_role(a.usesysid, r.oid, 'MEMBER')
                            AND has_table_privilege(r.oid, 'pgcrier.sidecar', 'INSERT')) END;
END $$;
