CREATE OR REPLACE FUNCTION pgcrier.inbox_expand(inbox regclass, pattern text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a statement about an inbox. In the pattern, {table} is the table, {state} and the like
    -- are its columns, {lane} is a hash of source and aggregate, and {live} is "not finished".
DECLARE
    parts jsonb := (SELECT mapping || jsonb_build_object('table', target::text) FROM pgcrier.feed
                    WHERE target = inbox AND mapping ->> 'kind' = 'inbox' ORDER BY source LIMIT 1);
BEGIN
    IF parts IS NULL THEN
        RAISE EXCEPTION '% is not an inbox', inbox
            USING ERRCODE = 'wrong_object_type', HINT = 'declare it under inboxes, and run pgcrier migrate';
    END IF;
    RETURN pgcrier.fill(pattern, parts);
END $$;
