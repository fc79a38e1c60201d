CREATE OR REPLACE FUNCTION pgcrier.as_bytea(value bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$
    -- A payload of any type, to be stored as bytea.
    SELECT value
$$;
CREATE OR REPLACE FUNCTION pgcrier.as_bytea(value anyelement) RETURNS bytea
LANGUAGE sql STABLE AS $$ SELECT pg_catalog.textsend(value::pg_catalog.text) $$;
