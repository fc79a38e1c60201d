CREATE OR REPLACE FUNCTION pgcrier.is_vacant(owner text, watched boolean, expires_at timestamptz, me text)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether this sidecar may take or renew a lease of an outbox, inbox or mirror.
BEGIN
    RETURN CASE WHEN owner = me THEN true ELSE NOT pgcrier.is_alive(owner, watched, expires_at) END;
END $$;
