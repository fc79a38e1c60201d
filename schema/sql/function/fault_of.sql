CREATE OR REPLACE FUNCTION pgcrier.fault_of(name text, source text)
RETURNS TABLE (cause text, since timestamptz)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why a running sidecar has not started on a declared table. The name is schema and table, both
    -- in double quotes. The source is an inbox's, and otherwise empty.
    SELECT f.cause, f.since FROM pgcrier.fault f WHERE f.name = $1 AND f.source = $2 AND f.expires_at > now()
$$;
