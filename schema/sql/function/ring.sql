CREATE OR REPLACE FUNCTION pgcrier.ring() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
-- The doorbell. Its trigger fires only while the outbox's owner sleeps.
BEGIN
    PERFORM pg_notify('pgcrier', CASE TG_LEVEL WHEN 'ROW' THEN pg_partition_root(TG_RELID)::oid
                                 ELSE TG_RELID END::text);
    RETURN NULL;
END $$;
