CREATE OR REPLACE FUNCTION pgcrier.note_added(name text, kind text, detail text DEFAULT '') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Notes in pgcrier.added what a migration is adding to the table or as the schema of that name. What
    -- a role adds that does not own schema pgcrier is not noted, and outlives an uninstall.
DECLARE
    target regclass := CASE WHEN kind <> 'schema' THEN to_regclass(name) END;
BEGIN
    -- Of several earlier defaults, the first was the user's.
    INSERT INTO pgcrier.added SELECT target, coalesce(target::text, name), kind, detail
    WHERE $2 <> 'default' OR NOT EXISTS (SELECT FROM pgcrier.added a WHERE relation = target AND a.kind = 'default')
    ON CONFLICT DO NOTHING;
EXCEPTION WHEN insufficient_privilege THEN
    NULL;
END $$;
