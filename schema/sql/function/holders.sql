CREATE OR REPLACE FUNCTION pgcrier.holders(relations oid[], earlier text[])
RETURNS TABLE (holders text[], "none" boolean, ended boolean) LANGUAGE sql STABLE AS $$
    -- The other transactions that write to those tables or draw from those sequences. nextval() locks
    -- its sequence until the transaction ends, so these are all who may still commit an id that has
    -- been drawn. "ended" says whether all of an earlier list have ended. A prepared transaction changes
    -- its name, so it always counts as open. It has no SET clause, so that it is inlined.
    SELECT coalesce(array_agg(virtualtransaction), '{}'), count(*) = 0,
           NOT coalesce(bool_or(pid IS NULL OR virtualtransaction = ANY (earlier)), false)
    FROM pg_catalog.pg_locks
    WHERE locktype = 'relation' AND relation = ANY (relations) AND mode = 'RowExclusiveLock'
      AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
      AND pid IS DISTINCT FROM pg_backend_pid()
$$;
