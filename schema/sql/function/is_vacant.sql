CREATE OR REPLACE FUNCTION pgcrier.is_vacant(lease pgcrier.lease, me text) RETURNS boolean
LANGUAGE sql AS $$
    -- Whether this sidecar may take the lease. Only the database's clock counts.
    SELECT CASE WHEN lease.owner IS NULL OR lease.owner = me THEN true
                WHEN lease.expires_at < pg_catalog.clock_timestamp() THEN true
                ELSE pgcrier.is_gone(lease.owner, lease.watched) END
$$;
