-- Locks the tables of schema pgcrier before an upgrade alters them. Running sidecars take them in
-- orders of their own, and one that waits for the upgrade may hold the table that it needs next. So
-- the upgrade lets go of all, and starts again with that table.
DECLARE
    tables regclass[] := ARRAY(
        SELECT oid FROM pg_class WHERE relnamespace = 'pgcrier'::regnamespace AND relkind = 'r'
        AND relname <> 'version' AND pg_has_role(relowner, 'USAGE') ORDER BY relname);
    wanted regclass;
BEGIN
    FOR attempt IN 1..6 LOOP
        BEGIN
            FOREACH wanted IN ARRAY tables LOOP
                EXECUTE format('LOCK TABLE ONLY %s', wanted);
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF attempt = 6 OR wanted = tables[1] THEN
                RAISE;
            END IF;
            tables := wanted || array_remove(tables, wanted);
        END;
    END LOOP;
END;
