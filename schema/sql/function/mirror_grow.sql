CREATE OR REPLACE FUNCTION pgcrier.mirror_grow(mirror regclass, types json, state json)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '200ms' AS $$
    -- Adds the columns that an event needs, and widens those that are too narrow. A column that the
    -- event gives no type gets one from its value, once that is not null. Text from the topic reaches
    -- a statement only as a quoted name, or as the name of a built-in type.
DECLARE
    c record;
    base regtype;
    wider regtype;
    statement text;
BEGIN
    FOR c IN SELECT key AS name, declared, json_typeof(s.value) AS kind, atttypid::regtype AS has_base,
                    format_type(atttypid, atttypmod) AS has, atttypmod AS modifier
             FROM json_each(state) WITH ORDINALITY s
             LEFT JOIN json_each_text(types) AS t(key, declared) USING (key)
             LEFT JOIN pg_attribute ON attrelid = mirror AND attname = key AND attnum > 0
             ORDER BY s.ordinality LOOP
        IF c.name ~ '^(pgcrier_(entity_id|sequence)|)$' OR octet_length(c.name) > 63 THEN
            RAISE EXCEPTION 'a column cannot be named "%"', left(c.name, 100) USING ERRCODE = 'CR003';
        END IF;
        c.declared := coalesce(c.declared, CASE WHEN c.has IS NULL THEN CASE c.kind WHEN 'null' THEN NULL
            WHEN 'string' THEN 'text' WHEN 'number' THEN 'numeric' WHEN 'boolean' THEN 'boolean' ELSE 'jsonb' END END);
        CONTINUE WHEN c.declared IS NULL OR c.declared = c.has;
        base := pgcrier.mirror_type(c.declared);
        wider := pgcrier.mirror_wider(c.has_base, base);
        IF base IS NULL THEN
            RAISE EXCEPTION 'the type of column "%" is not a built-in one', c.name USING ERRCODE = 'CR003';
        ELSIF c.has IS NULL THEN
            statement := format('ADD %I %s', c.name, c.declared);
        ELSIF pgcrier.mirror_type(c.has) IS NULL AND c.has_base <> base THEN
            RAISE EXCEPTION 'column "%" is %, and the event has %; alter it by hand, to that or to text',
                c.name, c.has, c.declared USING ERRCODE = 'CR003';
        ELSE
            -- bit is the one type that has no form without a length.
            wider := CASE wider WHEN 'bit'::regtype THEN 'varbit' WHEN 'bit[]'::regtype THEN 'varbit[]' ELSE wider END;
            CONTINUE WHEN wider = c.has_base AND c.modifier < 0;
            statement := format('ALTER %I TYPE %s', c.name, format_type(wider, -1)) || CASE
                WHEN wider = 'text'::regtype AND c.has_base <> ALL ('{bpchar, varchar}'::regtype[])
                THEN format(' USING to_json(%I) #>> ''{}''', c.name) ELSE '' END;
        END IF;
        BEGIN
            EXECUTE format('ALTER TABLE %s %s', mirror, statement);
        EXCEPTION WHEN insufficient_privilege OR lock_not_available OR transaction_rollback OR insufficient_resources THEN
            RAISE;
        WHEN OTHERS THEN
            RAISE EXCEPTION 'column "%" cannot be made to hold type %: %', c.name, c.declared,
                CASE WHEN SQLSTATE ~ '^2[23]' THEN 'SQLSTATE ' || SQLSTATE ELSE SQLERRM END USING ERRCODE = 'CR003';
        END;
    END LOOP;
END $$;
