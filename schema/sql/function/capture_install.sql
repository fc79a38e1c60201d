CREATE OR REPLACE FUNCTION pgcrier.capture_install(source regclass, outbox regclass, spec jsonb)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $install$
    -- Writes the trigger function that fills the outbox from the source table, and adds the triggers
    -- that are missing. In the spec:
    --   name       of the function and, with a suffix, of the triggers
    --   stamp      tells a migration whether the function is up to date
    --   tracked    the key's columns, or with "copy" the columns that it refers to
    --   copy       a select list for format(): copy inserts as events, instead of entity changes
    --   exclude, old_state, truncate
    --
    -- The function holds statements made for today's columns. Once those have changed it makes its
    -- statement anew each time, which is slower but cannot fail, until the next migration.
DECLARE
    partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = source);
    -- Statement triggers miss what is written through another member of a hierarchy.
    by_row boolean := partitioned OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = source);
    new_rows text := CASE WHEN by_row THEN '(SELECT NEW.*)' ELSE 'new_rows' END;
    old_rows text := CASE WHEN by_row THEN '(SELECT OLD.*)' ELSE 'old_rows' END;
    operation text;
    trigger text;
BEGIN
    spec := spec || jsonb_build_object('oid', source::oid, 'outbox', outbox::text, 'numbers',
        (SELECT jsonb_object_agg(attname, attnum) FROM pg_attribute WHERE attrelid = source
         AND (spec -> 'tracked' ? attname OR spec -> 'exclude' ? attname)));
    INSERT INTO pgcrier.capture VALUES (outbox, source, spec)
    ON CONFLICT ON CONSTRAINT capture_pkey DO UPDATE SET source = excluded.source, spec = excluded.spec;

    EXECUTE format($sql$
        CREATE OR REPLACE FUNCTION pgcrier.%I() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO'
        SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex'
        SET jit = off AS %L$sql$, spec ->> 'name', format($body$
#variable_conflict use_column
DECLARE
    source regclass := %1$s;
    deepest integer := coalesce(nullif(current_setting('pgcrier.trigger_depth', true), ''), '1');
BEGIN
    IF pg_trigger_depth() > deepest THEN
        PERFORM set_config('pgcrier.trigger_depth', pg_trigger_depth()::text, true);
    END IF;
    IF TG_OP = 'TRUNCATE' THEN
        IF %2$L THEN
            EXECUTE pgcrier.capture_sql(%3$L, source, 'DELETE', NULL, source::text, false);
        END IF;
    ELSIF deepest > pg_trigger_depth() OR pgcrier.column_hash(source) IS DISTINCT FROM %4$s THEN
        EXECUTE pgcrier.capture_sql(%3$L, source, TG_OP, %5$L, %6$L, deepest > pg_trigger_depth())
        %7$s;
    ELSIF TG_OP = 'INSERT' THEN
        %8$s;
    ELSIF TG_OP = 'UPDATE' THEN
        %9$s;
    ELSE
        %10$s;
    END IF;
    RETURN NULL;
END$body$,
        CASE WHEN partitioned THEN 'pg_partition_root(TG_RELID)' ELSE 'TG_RELID' END,
        spec -> 'truncate', spec, pgcrier.column_hash(source),
        replace(new_rows, 'NEW', '($1)'), replace(old_rows, 'OLD', '($2)'),
        CASE WHEN by_row THEN 'USING NEW, OLD' END,
        pgcrier.capture_sql(spec, source, 'INSERT', new_rows, old_rows, false),
        pgcrier.capture_sql(spec, source, 'UPDATE', new_rows, old_rows, false),
        pgcrier.capture_sql(spec, source, 'DELETE', new_rows, old_rows, false)));
    EXECUTE format('REVOKE ALL ON FUNCTION pgcrier.%I() FROM PUBLIC', spec ->> 'name');

    FOREACH operation IN ARRAY CASE WHEN spec ? 'copy' THEN '{INSERT}'::text[]
                                    ELSE '{INSERT, UPDATE, DELETE, TRUNCATE}' END LOOP
        trigger := format('pgcrier_%s_%s', spec ->> 'name', lower(operation));
        CONTINUE WHEN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = source AND tgname = trigger);
        EXECUTE format('CREATE TRIGGER %I %s %s ON %s %s EXECUTE FUNCTION pgcrier.%I()', trigger,
            CASE operation WHEN 'TRUNCATE' THEN 'BEFORE' ELSE 'AFTER' END, operation, source,
            CASE WHEN operation = 'TRUNCATE' THEN ''
                 WHEN by_row THEN 'FOR EACH ROW'
                 WHEN operation = 'INSERT' THEN 'REFERENCING NEW TABLE new_rows'
                 WHEN operation = 'DELETE' THEN 'REFERENCING OLD TABLE old_rows'
                 ELSE 'REFERENCING OLD TABLE old_rows NEW TABLE new_rows' END, spec ->> 'name');
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', source, trigger);
    END LOOP;
END $install$;
