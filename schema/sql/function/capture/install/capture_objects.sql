CREATE OR REPLACE FUNCTION pgcrier.capture_make_schema() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Every writer must be allowed to execute a capture's function, and none may call it by name. So
    -- the functions are in a schema of their own, which no other role may use.
DECLARE
    given record;
BEGIN
    IF to_regnamespace('pgcrier_capture') IS NULL THEN
        IF NOT has_database_privilege(current_database(), 'CREATE') THEN
            RAISE EXCEPTION 'captures need schema pgcrier_capture; have the owner of the database run: CREATE SCHEMA pgcrier_capture AUTHORIZATION %',
                quote_ident(current_user) USING ERRCODE = 'insufficient_privilege';
        END IF;
        CREATE SCHEMA pgcrier_capture;
        EXECUTE format('ALTER SCHEMA pgcrier_capture OWNER TO %s',
                       (SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'pgcrier'));
    END IF;
    IF NOT EXISTS (SELECT FROM pg_namespace n, pg_namespace ours WHERE n.nspname = 'pgcrier_capture'
                   AND ours.nspname = 'pgcrier' AND (n.nspowner = ours.nspowner OR NOT pgcrier.outranks(n.nspowner))) THEN
        RAISE EXCEPTION 'schema pgcrier_capture belongs to another role than schema pgcrier' USING ERRCODE = 'insufficient_privilege';
    END IF;
    FOR given IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
                 FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'pgcrier_capture' AND grantee <> nspowner LOOP
        EXECUTE format('REVOKE ALL ON SCHEMA pgcrier_capture FROM %s CASCADE', given.role);
    END LOOP;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_drop_view(name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Drops a capture's trigger function, and with it the view and the triggers. It fails if that would
    -- take an object of the user's along.
DECLARE
    runs oid := to_regprocedure(format('pgcrier.%I()', name));
    view oid := to_regclass(format('pgcrier_capture.%I', name));
    stranger text;
BEGIN
    SELECT regexp_replace(pg_describe_object(classid, objid, objsubid), '^rule _RETURN on ', '') INTO stranger
    FROM (VALUES ('pg_proc'::regclass, runs), ('pg_class', view)
          UNION ALL SELECT 'pg_type', unnest(ARRAY[oid, typarray]) FROM pg_type
                    WHERE oid = (SELECT reltype FROM pg_class WHERE oid = view)) AS doomed(class, object),
         LATERAL (SELECT * FROM pg_depend WHERE refclassid = class AND refobjid = object AND deptype = 'n' OFFSET 0) d
    WHERE CASE classid WHEN 'pg_trigger'::regclass THEN (SELECT tgfoid IS DISTINCT FROM runs FROM pg_trigger WHERE oid = objid)
                       WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class IS DISTINCT FROM view FROM pg_rewrite WHERE oid = objid)
                       ELSE true END;
    IF FOUND THEN
        RAISE EXCEPTION '% is not pgcrier''s, and depends on the view or the function %', stranger, name
            USING ERRCODE = 'dependent_objects_still_exist', HINT = 'drop or change it first; pgcrier never drops it';
    END IF;
    EXECUTE format('DROP FUNCTION IF EXISTS pgcrier.%I() CASCADE', name);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_make_view(spec jsonb, outbox regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Events are inserted through a view, which follows the outbox through renames. The triggers
    -- depend on the view, so the outbox cannot be dropped without them. The view depends on the trigger
    -- function, so dropping that removes the capture.
DECLARE
    name text := spec ->> 'name';
    view regclass := to_regclass(format('pgcrier_capture.%I', name));
    shown text[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = view ORDER BY attnum);
    needed text[] := ARRAY(SELECT jsonb_object_keys(pgcrier.capture_inserted(spec)));
BEGIN
    IF pgcrier.outbox_behind(view) = outbox AND needed <@ shown THEN
        RETURN;
    END IF;
    PERFORM pgcrier.capture_drop_view(name);
    EXECUTE format($sql$CREATE FUNCTION pgcrier.%I() RETURNS trigger LANGUAGE plpgsql AS %L$sql$, name, format(
        E'\n-- Never runs: the WHEN clause of each trigger calls pgcrier_capture.%I(), which returns false.\nBEGIN RETURN NULL; END\n', name));
    -- The owner of a captured table needs this right to add a partition.
    EXECUTE format('GRANT EXECUTE ON FUNCTION pgcrier.%I() TO PUBLIC', name);
    EXECUTE format('CREATE VIEW pgcrier_capture.%I AS SELECT %s FROM %s WHERE %L::regproc IS NOT NULL', name,
                   (SELECT string_agg(quote_ident(c), ', ') FROM unnest(needed) c), outbox, format('pgcrier.%I', name));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_make_markers(spec jsonb, source regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Marks the columns that the settings name; see pgcrier.capture_marker(). The markers collect no statistics.
DECLARE
    marker record;
BEGIN
    FOR marker IN
        SELECT s.stxname, a.attname, a.list FROM (
            SELECT stxname, stxrelid, (SELECT max(refobjsubid) FROM pg_depend
                                       WHERE classid = 'pg_statistic_ext'::regclass AND objid = s.oid) AS number
            FROM pg_statistic_ext s
            WHERE stxnamespace = 'pgcrier'::regnamespace AND starts_with(stxname, spec ->> 'name' || '_')) s
        FULL JOIN (SELECT * FROM pg_attribute, unnest('{exclude, include, read}'::text[]) list
                   WHERE attrelid = source AND spec -> list ? attname AND attnum > 0 AND attgenerated <> 'v') a
            ON (s.stxname::text, s.stxrelid, s.number) = (pgcrier.capture_marker(spec, a.list, a.attname) COLLATE "C", a.attrelid, a.attnum)
        WHERE s.stxname IS NULL OR a.attname IS NULL ORDER BY s.stxname NULLS LAST
    LOOP
        EXECUTE CASE WHEN marker.attname IS NULL THEN format('DROP STATISTICS pgcrier.%I', marker.stxname)
            ELSE format('CREATE STATISTICS pgcrier.%I ON (num_nulls(%I)) FROM %s; ALTER STATISTICS pgcrier.%1$I SET STATISTICS 0',
                        pgcrier.capture_marker(spec, marker.list, marker.attname), marker.attname, source) END;
    END LOOP;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_make_triggers(spec jsonb, source regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Gives a capture the triggers of pgcrier.capture_triggers(), all enabled, and no others.
DECLARE
    partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = source);
    deadline timestamptz := statement_timestamp() + interval '300ms';
    runs regproc := format('pgcrier.%I', spec ->> 'name')::regproc;
    t record;
BEGIN
    FOR t IN SELECT tgname, tgrelid::regclass AS member FROM pg_trigger
             WHERE tgfoid = runs AND tgparentid = 0
               AND oid NOT IN (SELECT trigger FROM pgcrier.capture_triggers(spec, source) WHERE trigger IS NOT NULL AND NOT is_clone)
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', t.tgname, t.member);
    END LOOP;

    FOR t IN SELECT *, partitioned AND operation = 'TRUNCATE' AS can_wait FROM pgcrier.capture_triggers(spec, source)
             WHERE trigger IS NULL AND NOT is_clone ORDER BY can_wait LOOP
        -- Writers are waiting. The watch covers the remaining partitions until the next migration.
        EXIT WHEN t.can_wait AND clock_timestamp() > deadline;
        EXECUTE format('CREATE TRIGGER %I %s ON %s FOR EACH %s WHEN (%spgcrier_capture.%I(%s, %s, %L)) EXECUTE FUNCTION pgcrier.%6$I();'
                       'ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %1$I', t.name,
            CASE t.operation WHEN 'TRUNCATE' THEN 'BEFORE ' ELSE 'AFTER ' END || t.operation, t.member,
            CASE t.operation WHEN 'TRUNCATE' THEN 'STATEMENT' ELSE 'ROW' END,
            -- A row that moves to another partition is a delete and an insert, and from PostgreSQL 15
            -- on also an update of no table.
            CASE WHEN partitioned AND t.operation = 'UPDATE' THEN 'NEW.tableoid <> 0 AND ' END, spec ->> 'name',
            CASE t.operation WHEN 'INSERT' THEN '''Created'', NEW.*, NULL' WHEN 'UPDATE' THEN '''Updated'', NEW.*, OLD.*'
                             WHEN 'DELETE' THEN '''Deleted'', OLD.*, NULL'
                             ELSE format('''Truncated'', NULL::%s, NULL', t.member) END,
            CASE WHEN partitioned AND t.operation IN ('INSERT', 'UPDATE') THEN 'NEW.tableoid' ELSE 'NULL' END,
            format('pgcrier_capture.%I', spec ->> 'name'));
    END LOOP;

    FOR t IN SELECT * FROM pgcrier.capture_triggers(spec, source) WHERE enabled <> 'A' LOOP
        EXECUTE format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER %I', t.member, t.name);
    END LOOP;
END $$;
