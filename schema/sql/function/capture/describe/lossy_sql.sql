CREATE OR REPLACE FUNCTION pgcrier.lossy_sql(value text, type oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for whether a value cannot be rebuilt from its place in a JSON object; null if all can.
DECLARE
    base pg_type := pgcrier.base_type(type);
BEGIN
    RETURN format(CASE
        WHEN base.oid = 'jsonb'::regtype THEN 'jsonb_typeof(%s) = ''null'''
        WHEN base.oid = 'json'::regtype THEN '%s::text = ''null'' OR %1$s::text <> btrim(%1$s::text, E'' \t\r\n'')'
        WHEN base.typsubscript <> 'array_subscript_handler'::regproc OR pgcrier.portable_type(type, -1) = 'jsonb'
            THEN NULL
        WHEN (pgcrier.base_type(base.typelem)).oid IN ('json'::regtype, 'jsonb'::regtype) THEN '%s IS NOT NULL'
        ELSE 'strpos(replace(array_dims(%s), ''[1:'', ''''), ''['') > 0' END, value);
END $$;
