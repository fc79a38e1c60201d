CREATE OR REPLACE FUNCTION pgcrier.mirror_grow(mirror regclass, types json, state json)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
    -- Adds the columns that an event needs, and widens those that are too narrow. A column that the
    -- event gives no type gets one from its value, once that is not null. Text from the topic reaches
    -- a statement only as a quoted name, or as the name of a built-in type.
DECLARE
    ladders constant text[] := ARRAY[' smallint integer bigint numeric ', ' real double precision ',
                                     ' character character varying text ', ' json jsonb '];
    c record;
    base text;
    wider text;
BEGIN
    FOR c IN SELECT key AS name, types ->> key AS declared, json_typeof(value) AS kind,
                    format_type(atttypid, atttypmod) AS has, format_type(atttypid, NULL) AS has_base
             FROM json_each(state) LEFT JOIN pg_attribute ON attrelid = mirror AND attname = key AND attnum > 0 LOOP
        IF c.name ~ '^(pgcrier_|$)' OR octet_length(c.name) > 63 THEN
            RAISE EXCEPTION 'a column cannot be named "%"', left(c.name, 100) USING ERRCODE = 'CR003';
        END IF;
        c.declared := coalesce(c.declared, CASE WHEN c.has IS NULL THEN CASE c.kind WHEN 'null' THEN NULL
            WHEN 'string' THEN 'text' WHEN 'number' THEN 'numeric' WHEN 'boolean' THEN 'boolean' ELSE 'jsonb' END END);
        CONTINUE WHEN c.declared IS NULL OR c.declared = c.has;
        base := CASE WHEN c.declared ~ '^[a-z][a-z0-9 ]{1,30}(\(\d{1,8}(,-?\d{1,4})?\))?[a-z ]{0,30}(\[\])?$' THEN
            (SELECT format_type(oid, NULL) FROM pg_type WHERE oid = to_regtype(c.declared)
             AND typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm') AND typname !~ '^_?reg') END;
        IF base IS NULL THEN
            RAISE EXCEPTION 'the type of column "%" is not a built-in one', c.name USING ERRCODE = 'CR003';
        ELSIF c.has IS NULL THEN
            EXECUTE format('ALTER TABLE %s ADD %I %s', mirror, c.name, c.declared);
            CONTINUE;
        END IF;
        -- The wider of the two, whichever came first, so that partitions may be read in any order.
        wider := CASE WHEN base = c.has_base OR c.has = 'text' THEN c.has_base ELSE (
            SELECT CASE WHEN strpos(l, ' ' || base || ' ') >= strpos(l, ' ' || c.has_base || ' ')
                AND base <> 'character'
                        THEN base ELSE c.has_base END
            FROM unnest(ladders) l
                WHERE strpos(l, ' ' || base || ' ') > 0 AND strpos(l, ' ' || c.has_base || ' ') > 0) END;
        wider := CASE wider WHEN 'character' THEN 'bpchar' WHEN 'bit' THEN 'bit varying'
                            WHEN 'character[]' THEN 'bpchar[]' WHEN 'bit[]' THEN 'bit varying[]' ELSE wider END;
        IF wider IS NULL THEN
            RAISE EXCEPTION 'column "%" is %, and the event has %; alter it by hand, to that or to text', c.name,
                c.has, c.declared
                USING ERRCODE = 'CR003';
        ELSIF wider <> c.has THEN
            EXECUTE format('ALTER TABLE %s ALTER %I TYPE %s', mirror, c.name, wider);
        END IF;
    END LOOP;
END $$;
