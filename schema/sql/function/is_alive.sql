CREATE OR REPLACE FUNCTION pgcrier.is_alive(sidecar text, watched boolean, expires_at timestamptz)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether a lease of an outbox, inbox or mirror has a live owner. Only the database's clock counts.
BEGIN
    RETURN CASE WHEN sidecar IS NOT NULL AND expires_at > clock_timestamp()
                THEN NOT pgcrier.is_gone(sidecar, watched) ELSE false END;
END $$;
