CREATE OR REPLACE FUNCTION pgcrier.key_sql(key jsonb, comparison text, bounds text[]) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL that compares the key of a row r with SQL values, by =, > or <=, as the key's index does.
    -- The operators of a type such as ltree or citext are outside our search path.
DECLARE
    columns text[];
    typed text[];
    schemas text[];
BEGIN
    SELECT array_agg(format('%s::%s', part ->> 'value', spelled) ORDER BY place),
           array_agg(format('(%s)::%s', bounds[place], spelled) ORDER BY place),
           array_agg(coalesce((SELECT o.oprnamespace::regnamespace::text FROM pg_opclass c
                               JOIN pg_amop a ON a.amopfamily = c.opcfamily AND a.amoplefttype = c.opcintype
                               JOIN pg_operator o ON o.oid = a.amopopr
                               WHERE c.opcintype = base AND c.opcdefault AND c.opcmethod = 403 LIMIT 1),
                              'pg_catalog') ORDER BY place)
    INTO columns, typed, schemas
    FROM jsonb_array_elements(key) WITH ORDINALITY AS k(part, place),
         CAST(part ->> 'base' AS oid) base, format_type(base, -1) spelled;
    IF schemas[1] = ALL (schemas) THEN
        RETURN format('(%s) OPERATOR(%s.%s) (%s)', array_to_string(columns, ', '), schemas[1], comparison,
                      array_to_string(typed, ', '));
    END IF;
    RETURN format(CASE comparison WHEN '=' THEN '(%1$s OPERATOR(%2$s.=) %3$s AND %5$s)'
                  ELSE '(%1$s OPERATOR(%2$s.%4$s=) %3$s AND (%1$s OPERATOR(%2$s.%4$s) %3$s OR %5$s))' END,
                  columns[1], schemas[1], typed[1], left(comparison, 1),
                  pgcrier.key_sql(key - 0, comparison, bounds[2:]));
END $$;
