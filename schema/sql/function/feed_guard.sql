CREATE OR REPLACE FUNCTION pgcrier.feed_guard(tables regclass[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Call it before writing to the tables of an inbox or a mirror. It fails if that would run a lesser
    -- role's code with the caller's rights, and its locks keep such code from being added meanwhile.
DECLARE
    one regclass;
BEGIN
    FOREACH one IN ARRAY tables LOOP
        CONTINUE WHEN NOT pgcrier.outranks((SELECT relowner FROM pg_class WHERE oid = one));
        EXECUTE format('LOCK TABLE %s IN ROW EXCLUSIVE MODE', one);
        PERFORM pgcrier.vet(one, 'INSERT'), pgcrier.vet(one, 'UPDATE');
    END LOOP;
END $$;
