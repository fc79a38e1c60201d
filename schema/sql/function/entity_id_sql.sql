CREATE OR REPLACE FUNCTION pgcrier.entity_id_sql(key text[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the entity_id of a row named r: its key as text, or a compact JSON array of several.
    SELECT format('coalesce(%s, '''') COLLATE "C"', CASE count(*)
        WHEN 0 THEN 'NULL'
        WHEN 1 THEN format('r.%I::text', min(name))
        ELSE $s$'[' || $s$ || string_agg(format('coalesce(to_json(r.%I)::text, ''null'')', name),
                                         $s$ || ',' || $s$ ORDER BY n) || $s$ || ']'$s$ END)
    FROM unnest(key) WITH ORDINALITY AS k(name, n) WHERE name IS NOT NULL
$$;
