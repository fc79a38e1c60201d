CREATE OR REPLACE FUNCTION pgcrier.expand(outbox regclass, pattern text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a statement about an outbox of any layout. In the pattern, {table} is the table, and
    -- {id}, {pending}, {event_id}, {topic}, {key}, {lane} and so on are expressions over its rows.
    -- It fails unless the statement is safe for the caller to run.
DECLARE
    parts jsonb := pgcrier.mapping_of(outbox);
BEGIN
    IF strpos(pattern, '{table}') = 0 THEN
        NULL;
    ELSIF parts ? 'id' THEN
        PERFORM pgcrier.vet(outbox, CASE WHEN pattern ~ '(DELETE FROM|UPDATE) \{table\}' THEN 'UPDATE' ELSE 'SELECT' END);
    ELSE
        RAISE EXCEPTION '% has not been migrated since pgcrier was upgraded', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'run pgcrier migrate with its settings';
    END IF;
    -- The table may have been renamed since it was registered.
    pattern := replace(pgcrier.fill(pattern, parts || jsonb_build_object('table', outbox::text)),
                       coalesce(parts ->> 'outbox', ''), format('%L::regclass', outbox));
    RETURN replace(pattern, coalesce('FROM ' || (parts ->> 'table'), ''), 'FROM ' || outbox::text);
END $$;
