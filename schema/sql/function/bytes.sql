CREATE OR REPLACE FUNCTION pgcrier.bytes(value bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE AS $$
    -- A payload of any type as the bytes to send: bytea as it is, anything else as text.
    SELECT value
$$;
CREATE OR REPLACE FUNCTION pgcrier.bytes(value anyelement) RETURNS text
LANGUAGE sql STABLE AS $$ SELECT value::pg_catalog.text $$;
