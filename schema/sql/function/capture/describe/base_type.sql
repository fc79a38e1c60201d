CREATE OR REPLACE FUNCTION pgcrier.base_type(type oid) RETURNS pg_type
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The type itself, or the one below all its domains. It fails if the caller's snapshot is older
    -- than the type.
DECLARE
    found pg_type;
BEGIN
    SELECT * INTO STRICT found FROM pg_type WHERE oid = type;
    RETURN CASE WHEN found.typtype = 'd' THEN pgcrier.base_type(found.typbasetype) ELSE found END;
END $$;
