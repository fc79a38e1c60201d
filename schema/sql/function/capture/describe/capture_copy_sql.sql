CREATE OR REPLACE FUNCTION pgcrier.capture_copy_sql(spec jsonb, source regclass, columns jsonb)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The part of pgcrier.capture_layout() that is particular to copying a Debezium outbox. In the
    -- spec, "copy" has a pattern for format() for each column of our outbox. Its arguments are the
    -- tracked columns, each as the text, bytes or time that "uses" asks for.
DECLARE
    arguments text[] := ARRAY(
        SELECT CASE
            WHEN c.value IS NULL THEN NULL
            WHEN use = 'text' THEN pgcrier.text_sql(value, type)
            WHEN use = 'bytes' AND base = 'bytea'::regtype THEN value
            WHEN use = 'bytes' THEN format('convert_to(%s, ''UTF8'')', pgcrier.text_sql(value, type))
            WHEN base = 'timestamptz'::regtype THEN value || '::timestamptz'
            -- Read as UTC, the local time of a zone in the east lies in the future, which brokers refuse.
            WHEN base = ANY ('{timestamp, date}'::regtype[]) THEN format(
                'CASE WHEN %s::timestamptz < clock_timestamp() + interval ''15min'' THEN %1$s::timestamptz END', value)
            WHEN base = ANY ('{int8, int4, int2, numeric}'::regtype[]) THEN format(
                'CASE WHEN %s BETWEEN 0 AND 253402300799999 THEN to_timestamp(0) + %1$s * interval ''1ms'' END', value)
            ELSE 'NULL' END
        FROM ROWS FROM (unnest(pgcrier.capture_tracked(spec, source)), jsonb_array_elements_text(spec -> 'uses'))
             WITH ORDINALITY AS t(number, use, place)
        LEFT JOIN (SELECT *, (pgcrier.base_type(type)).oid AS base
                   FROM jsonb_to_recordset(columns) AS c(number integer, type oid, value text)) c USING (number)
        ORDER BY place);
BEGIN
    -- Without a mapped column the row is kept whole under no topic, which quarantines it.
    IF array_position(arguments, NULL) IS NOT NULL THEN
        RETURN jsonb_build_object('values', jsonb_build_object('topic', '''''', 'created_at', 'now()', 'payload',
            format('convert_to(%s::text, ''UTF8'')', (pgcrier.capture_state_sql(spec, columns, 'r')).state)));
    END IF;
    RETURN jsonb_build_object('values', (SELECT jsonb_object_agg(name, format(pattern, VARIADIC arguments))
                                         FROM jsonb_each_text(spec -> 'copy') AS p(name, pattern)));
END $$;
