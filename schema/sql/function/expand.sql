CREATE OR REPLACE FUNCTION pgcrier.expand(outbox regclass, pattern text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a statement about an outbox of any layout. In the pattern, {table} is the table, and
    -- {id}, {pending}, {event_id}, {topic}, {key}, {lane} and so on are expressions over its rows.
DECLARE
    parts jsonb := (SELECT o.mapping || jsonb_build_object('table', o.outbox::text)
                    FROM pgcrier.outbox o WHERE o.outbox = expand.outbox);
BEGIN
    IF parts IS NULL THEN
        RAISE EXCEPTION '% is not an outbox', outbox
            USING ERRCODE = 'wrong_object_type', HINT = 'pgcrier migrate makes it one';
    END IF;
    RETURN pgcrier.fill(pattern, parts);
END $$;
