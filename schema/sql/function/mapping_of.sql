CREATE OR REPLACE FUNCTION pgcrier.mapping_of(outbox regclass) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- What the last migration registered about an outbox. It fails for any other table.
DECLARE
    parts jsonb := (SELECT o.mapping FROM pgcrier.outbox o WHERE o.outbox = mapping_of.outbox);
BEGIN
    IF parts IS NULL THEN
        RAISE EXCEPTION '% is not an outbox', outbox
            USING ERRCODE = 'wrong_object_type', HINT = 'pgcrier migrate makes it one';
    END IF;
    RETURN parts;
END $$;
