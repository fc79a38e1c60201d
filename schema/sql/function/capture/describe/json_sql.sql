CREATE OR REPLACE FUNCTION pgcrier.json_sql(value text, type oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for a value that to_json() can be given safely. to_json() calls a type's cast to json, also
    -- inside an array or a composite, and the owner of an enum or a range can define one.
DECLARE
    base pg_type := pgcrier.base_type(type);
    element pg_type;
BEGIN
    IF base.typtype = 'c' THEN
        IF pgcrier.is_outdated(ARRAY[base.typrelid]) THEN
            RAISE EXCEPTION 'type % has changed since the transaction began', base.oid::regtype;
        END IF;
        RETURN format('CASE WHEN num_nulls(%s) = 0 THEN (SELECT to_json(f.*) FROM (SELECT %s) f) END', value,
            (SELECT string_agg(format('%s AS %I', pgcrier.json_sql(format('(%s).%I', value, attname), atttypid),
                                      attname), ', ' ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = base.typrelid AND attnum > 0 AND NOT attisdropped));
    ELSIF base.typnamespace = 'pg_catalog'::regnamespace THEN
        RETURN value;
    ELSIF base.typsubscript <> 'array_subscript_handler'::regproc THEN
        RETURN CASE WHEN base.typtype = 'b' AND NOT pgcrier.outranks(base.typowner) THEN value
                    ELSE pgcrier.text_sql(value, type) END;
    END IF;

    element := pgcrier.base_type(base.typelem);
    RETURN CASE
        WHEN pgcrier.json_sql('', element.oid) = '' THEN value
        WHEN element.typtype IN ('e', 'r', 'm') THEN format('(%s)::text[]', pgcrier.text_sql(value, type))
        ELSE format('CASE WHEN array_ndims(%1$s) > 1 THEN to_json(format(''%%s'', %1$s)) WHEN num_nulls(%1$s) = 0 '
                    'THEN to_json(ARRAY(SELECT to_json(%s) FROM (SELECT unnest(%1$s) AS item) a)) END',
                    value, pgcrier.json_sql('a.item', element.oid)) END;
END $$;
