CREATE OR REPLACE FUNCTION pgcrier.capture_refusal(spec jsonb, source regclass) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why a table cannot be captured correctly with these settings; null if it can.
DECLARE
    key integer[] := pgcrier.capture_key(spec, source);
BEGIN
    RETURN coalesce(
        (SELECT format(CASE WHEN a.attname IS NULL
                    THEN 'entity.exclude names column %s, which %s no longer has; remove it, or put its new name there'
                    ELSE 'entity.exclude names column %s, which in %s has been renamed to %s; put the new name there' END,
                       e.name, source, a.attname)
         FROM pgcrier.capture_exclusions(spec, source) e
         LEFT JOIN pg_attribute a ON a.attrelid = source AND a.attnum = e.number AND NOT a.attisdropped
         WHERE CASE WHEN a.attname IS NOT NULL THEN NOT spec -> 'exclude' ? a.attname
                    ELSE (e.number IS NOT NULL OR spec -> 'numbers' ? e.name)
                         AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = source AND attname = e.name) END
         LIMIT 1),
        (SELECT format('entity.exclude names column %s, but %s spells it %s', e.name, source, attname)
         FROM pgcrier.capture_exclusions(spec, source) e JOIN pg_attribute ON attrelid = source
         WHERE e.number IS NULL AND lower(attname) = lower(e.name)
           AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = source AND attname = e.name) LIMIT 1),
        CASE WHEN key IS NULL AND NOT spec ? 'copy' THEN format(
            '%s has no key that identifies its rows after each change; it needs a primary key that is not '
            'DEFERRABLE, or entity.key on NOT NULL columns with such a unique index', source) END,
        (SELECT format('entity.exclude names column %s, which is published as part of the key', attname)
         FROM pg_attribute WHERE attrelid = source AND attnum = ANY (key) AND spec -> 'exclude' ? attname LIMIT 1),
        (SELECT format('%s is %s, so its rows can change without a trigger', oid::regclass,
                       CASE relkind WHEN 'f' THEN 'a foreign table' ELSE 'unlogged' END)
         FROM pgcrier.members(source) WHERE relkind = 'f' OR relkind = 'r' AND relpersistence = 'u' LIMIT 1));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_trouble(capture pgcrier.capture) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Why a capture is missing changes right now; null if it is not.
BEGIN
    IF NOT capture.spec ? 'table' THEN
        RETURN 'its triggers are those of an earlier release; run pgcrier migrate';
    ELSIF NOT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                      WHERE c.oid = capture.source
                        AND ARRAY[n.nspname, c.relname]::text[] = parse_ident(capture.spec ->> 'table')) THEN
        RETURN format('%s has been dropped, renamed or replaced; run pgcrier migrate', capture.spec ->> 'table');
    END IF;
    RETURN coalesce(
        pgcrier.capture_refusal(capture.spec, capture.source),
        (SELECT format('trigger %I on %s is %s; run pgcrier migrate', name, member,
                       CASE WHEN trigger IS NULL THEN 'missing' WHEN enabled = 'O' THEN 'not enabled ALWAYS' ELSE 'disabled' END)
         FROM pgcrier.capture_triggers(capture.spec, capture.source) t
         WHERE enabled <> 'A' OR trigger IS NULL AND (operation <> 'TRUNCATE' OR member = capture.source) LIMIT 1));
END $$;
