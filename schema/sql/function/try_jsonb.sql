CREATE OR REPLACE FUNCTION pgcrier.try_jsonb(bytes bytea) RETURNS jsonb
LANGUAGE plpgsql STRICT STABLE AS $$
    -- Null if jsonb cannot hold them.
BEGIN
    RETURN pg_catalog.convert_from(bytes, 'UTF8')::pg_catalog.jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;
