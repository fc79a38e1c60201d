CREATE OR REPLACE FUNCTION pgcrier.is_delivered(outbox regclass, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
    -- Whether the row with that id has been delivered, however the outbox keeps its progress. Null if the
    -- table has no such row.
DECLARE
    delivered boolean;
BEGIN
    -- {pending} is null for a row that is not due yet, or is not for pgcrier.
    EXECUTE pgcrier.expand(outbox, 'SELECT bool_and({pending} IS FALSE AND NOT {discarded}) FROM {table} WHERE {id} = $1')
    INTO delivered USING id;
    RETURN delivered;
END $$;
