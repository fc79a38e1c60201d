CREATE OR REPLACE FUNCTION pgcrier.mirror_blame(mirror regclass, state json, texts json, broken text)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The quoted names of the columns that kept a state from being written: those of the constraint or
    -- index that it has broken, or else the first whose type does not take its value.
DECLARE
    c record;
BEGIN
    IF broken <> '' THEN
        RETURN (SELECT string_agg(format('"%s"', attname), ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = mirror AND attnum = ANY (coalesce(
                    (SELECT conkey FROM pg_constraint WHERE conrelid = mirror AND conname = broken),
                    (SELECT indkey::int2[] FROM pg_index JOIN pg_class ON oid = indexrelid
                     WHERE indrelid = mirror AND relname = broken))));
    END IF;
    FOR c IN SELECT key, value, format_type(atttypid, atttypmod) AS type
             FROM json_each(state) JOIN pg_attribute ON attrelid = mirror AND attname = key LOOP
        BEGIN
            EXECUTE format('SELECT v, $2::%1$s FROM json_to_record($1) AS r(v %1$s)', c.type)
            USING json_build_object('v', c.value), texts ->> c.key;
        EXCEPTION WHEN OTHERS THEN
            RETURN format('"%s"', c.key);
        END;
    END LOOP;
    RETURN NULL;
END $$;
