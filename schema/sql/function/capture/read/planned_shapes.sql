CREATE OR REPLACE FUNCTION pgcrier.planned_shapes(part text) RETURNS jsonb
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The 'types' or the 'details' of the latest shapes, by their ids. It is called IMMUTABLE so that a read
    -- keeps it in its plan, and need not look up each row's shape. A shape never changes, and one that
    -- is missing here is looked up.
    SELECT jsonb_object_agg(id, CASE part WHEN 'types' THEN types ELSE details END)
    FROM (SELECT * FROM pgcrier.shape ORDER BY ctid DESC LIMIT 32) latest
$$;
