CREATE OR REPLACE FUNCTION pgcrier.capture_column_refusal(spec jsonb, source regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why the names in entity.exclude, mask or include cannot be taken as they are; null if they can.
BEGIN
    RETURN (
        WITH marked AS (SELECT list, e.* FROM unnest('{exclude, include}'::text[]) list, pgcrier.capture_marked(spec, source, list) e),
        allowed AS (SELECT number FROM pgcrier.capture_marked(spec || jsonb_build_object('include', ARRAY(
                        SELECT jsonb_object_keys(spec -> 'include_numbers'))), source, 'include') WHERE number IS NOT NULL),
        live AS (SELECT attname::text AS name, attnum AS number FROM pg_attribute WHERE attrelid = source AND attnum > 0 AND NOT attisdropped)
        SELECT format('entity.%s names column %s, %s', CASE WHEN list = 'exclude' AND spec -> 'mask' ? e.name THEN 'mask' ELSE list END,
                      e.name, reason)
        FROM marked e LEFT JOIN live traced ON traced.number = e.number LEFT JOIN live named ON named.name = e.name,
        LATERAL (SELECT CASE
            WHEN NOT spec -> list ? traced.name OR list = 'exclude' AND spec -> 'mask' ? traced.name
                    AND spec -> 'mask' -> traced.name IS DISTINCT FROM spec -> 'mask' -> e.name
                THEN format('which in %s has been renamed to %s; put the new name there', source, traced.name)
            WHEN traced.name IS NULL AND named.name IS NULL AND (e.number IS NOT NULL OR was_seen)
                THEN format('which %s no longer has; remove it, or put its new name there', source)
            -- A table that was made anew has no markers, and is taken by its names.
            WHEN list = 'include' AND (was_seen OR e.number IS NOT NULL) AND named.number NOT IN (TABLE allowed) AND EXISTS (TABLE allowed)
                    AND (e.number IS NOT NULL OR NOT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attnum, attgenerated) = (source, named.number, 'v')))
                THEN format('but in %s that is another column than the one that was included; '
                            'to publish it, migrate once without its name', source)
            WHEN e.number IS NULL AND named.name IS NULL
                THEN (SELECT format('but %s spells it %s; write a name with capitals in double quotes', source, min(name))
                      FROM live WHERE lower(name) = lower(e.name) HAVING count(*) > 0) END) r(reason)
        WHERE reason IS NOT NULL LIMIT 1);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_refusal(spec jsonb, source regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why a table cannot be captured correctly with these settings; null if it can.
DECLARE
    kind "char" := (SELECT relkind FROM pg_class WHERE oid = source);
    key integer[];
BEGIN
    IF (kind IN ('r', 'p')) IS NOT TRUE THEN
        RETURN format(CASE WHEN kind IS NULL THEN 'table %s does not exist' ELSE '%s is not a table' END,
                      (SELECT format('%I.%I', name[1], name[2]) FROM parse_ident(spec ->> 'table') name));
    END IF;
    key := pgcrier.capture_key(spec, source);
    RETURN coalesce(
        pgcrier.capture_column_refusal(spec, source),
        (SELECT format('%s names column %s, which %s does not have', setting, name, source) FROM (
            SELECT 'entity.key', name FROM ROWS FROM (jsonb_array_elements_text(spec -> 'tracked'), unnest(pgcrier.capture_tracked(spec, source))) t(name, number)
            WHERE number IS NULL AND NOT spec ? 'copy'
            UNION ALL SELECT 'entity.where', jsonb_array_elements_text(spec -> 'filter_columns')
            UNION ALL SELECT 'the topic or the key', jsonb_array_elements_text(spec -> 'route')) n(setting, name)
         WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = source AND attname = name AND attnum > 0) LIMIT 1),
        CASE WHEN key IS NULL AND NOT spec ? 'copy' THEN format(
            '%s has no key that identifies its rows after each change; it needs a primary key that is not '
            'DEFERRABLE, or entity.key on NOT NULL columns with such a unique index', source) END,
        (SELECT format(CASE WHEN spec -> 'mask' ? attname THEN 'entity.mask names' WHEN spec -> 'exclude' ? attname THEN 'entity.exclude names'
                            ELSE 'entity.include leaves out' END || ' column %s, which is published as part of the key of %s', attname, source)
         FROM pg_attribute WHERE attrelid = source AND attnum = ANY (key)
           AND (spec -> 'exclude' ? attname OR NOT spec -> 'include' ? attname) LIMIT 1),
        (SELECT format('%s is %s, so its rows can change without a trigger', oid::regclass,
                       CASE relkind WHEN 'f' THEN 'a foreign table' ELSE 'unlogged' END)
         FROM pgcrier.members(source) WHERE relkind = 'f' OR relkind = 'r' AND relpersistence = 'u' LIMIT 1));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_trouble(capture pgcrier.capture, OUT kind text, OUT cause text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why a capture is missing changes right now. The kind is 'table' or 'trigger', or null if it is not.
BEGIN
    IF NOT capture.spec ? 'table' THEN
        cause := 'its triggers are those of an earlier release; run pgcrier migrate';
    ELSIF NOT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                      WHERE c.oid = capture.source
                        AND ARRAY[n.nspname, c.relname]::text[] = parse_ident(capture.spec ->> 'table')) THEN
        cause := format('%s has been dropped, renamed or replaced; run pgcrier migrate', capture.spec ->> 'table');
    ELSE
        cause := pgcrier.capture_refusal(capture.spec, capture.source);
    END IF;
    IF cause IS NOT NULL THEN
        kind := 'table';
        RETURN;
    END IF;
    SELECT 'trigger', format('trigger %I on %s is %s; run pgcrier migrate', name, member,
                             CASE WHEN trigger IS NULL THEN 'missing' WHEN enabled = 'O' THEN 'not enabled ALWAYS' ELSE 'disabled' END)
    INTO kind, cause FROM pgcrier.capture_triggers(capture.spec, capture.source) t
    WHERE enabled <> 'A' OR trigger IS NULL AND (operation <> 'TRUNCATE' OR member = capture.source) LIMIT 1;
END $$;
