CREATE OR REPLACE FUNCTION pgcrier.mirror_digests(query text, of_source boolean, source_types json, mirror_types json)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A query for the id and a hash of each row of a mirror or of its source, in the order of the ids'
    -- bytes. Equal rows have equal hashes. A column that one side lacks counts as null there. Where
    -- the types differ, numbers are compared by value and all else by its JSON form. Each side makes
    -- its own query, and takes only names and built-in types from the other.
DECLARE
    c record;
    numbers constant regtype[] := '{int2, int4, int8, numeric, float4, float8}';
    read_as text;
    value text;
    fields text[] := '{}';
    parts text[] := '{}';
BEGIN
    FOR c IN SELECT key AS name, s.value AS declared, m.value AS has,
                    pgcrier.mirror_type(s.value) AS source, pgcrier.mirror_type(m.value) AS mirror
             FROM json_each_text(source_types) s FULL JOIN json_each_text(mirror_types) m USING (key)
             ORDER BY convert_to(key, 'UTF8') LOOP
        read_as := 'text';
        value := format('r.%I', c.name);
        IF (CASE WHEN of_source THEN c.declared ELSE c.has END) IS NULL THEN
            parts := parts || 'NULL'::text;
            CONTINUE;
        ELSIF c.declared <> c.has AND c.source = ANY (numbers) AND c.mirror = ANY (numbers) THEN
            value := format('trim_scale(%s::text::numeric)', value);
        ELSIF c.source = c.mirror THEN
            -- An array of json is always in state_text.
            read_as := CASE WHEN c.declared ~ '^jsonb?\[' THEN 'text' ELSE format_type(c.source, -1) END;
        ELSIF NOT of_source THEN
            value := format('CASE WHEN %s IS NOT NULL THEN coalesce(pgcrier.mirror_legible(to_json(%1$s)::text)::json #>> ''{}'', ''null'') END', value);
        END IF;
        IF of_source AND c.declared ~ '^jsonb?$|\[\]$' THEN
            value := format('coalesce(q.state_text ->> %L, %s::text)', c.name, value);
        END IF;
        -- A json string loses its escapes on the way out of the source's state, so it must on both sides.
        IF c.source = 'json'::regtype AND c.mirror = c.source THEN
            value := format($sql$(SELECT CASE WHEN starts_with(t, '"') AND right(t, 1) = '"'
                                              THEN to_json(t::json #>> '{}')::text ELSE t END
                                  FROM (SELECT pgcrier.mirror_legible(%s::text) OFFSET 0) AS l(t))$sql$, value);
        END IF;
        fields := fields || format('%I %s', c.name, read_as);
        parts := parts || value;
    END LOOP;
    RETURN format($sql$SELECT %s AS id, hash_array_extended(ARRAY[convert_to(ROW(%s)::text, 'UTF8')], 0) AS hash
                       FROM %s ORDER BY convert_to(%1$s, 'UTF8')$sql$,
        CASE WHEN of_source THEN 'q.entity_id' ELSE 'r.pgcrier_entity_id' END, array_to_string(parts, ', '),
        CASE WHEN of_source THEN format(
            '(%s OFFSET 0) q, json_to_record(pgcrier.mirror_legible(q.state::text)::json) AS r(%s)',
            query, array_to_string(fields, ', ')) ELSE format('(%s) r', query) END);
END $$;
