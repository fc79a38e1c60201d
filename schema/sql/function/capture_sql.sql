CREATE OR REPLACE FUNCTION pgcrier.capture_sql(spec jsonb, source regclass, operation text,
                                               new_rows text, old_rows text, nested boolean)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The one INSERT that copies a statement's changes into the outbox, for the columns that the
    -- table has now. new_rows and old_rows are SQL for the changed rows.
DECLARE
    c record := pgcrier.capture_columns(spec, source);
    complete boolean := array_position(c.tracked, NULL) IS NULL;
    outbox text := spec ->> 'outbox';
    types text := pgcrier.portable_types(source, c.kept);
    same_key text;
    rows text;
BEGIN
    IF spec ? 'copy' THEN
        -- Without a mapped column the row is kept whole under no topic, which quarantines it.
        RETURN format('INSERT INTO %s (topic, key, payload, headers, created_at) SELECT %s FROM %s r',
            outbox, CASE WHEN complete
                THEN format(spec ->> 'copy',
                            VARIADIC ARRAY(SELECT format('r.%I', name) FROM unnest(c.tracked) name))
                ELSE ''''', NULL, pgcrier.as_bytea(to_json(r.*)), NULL, now()' END, new_rows);
    END IF;

    -- A trigger has changed the table again, and that has been captured first: report the rows as
    -- they are now, so that an older state does not follow a newer one.
    IF nested AND complete THEN
        same_key := (SELECT string_agg(format('r.%1$I = t.%1$I', name), ' AND ') FROM unnest(c.tracked) name);
        new_rows := format('(SELECT t.* FROM %s r JOIN %s t ON %s)', new_rows, source, same_key);
        IF operation = 'DELETE' THEN
            old_rows := format('(SELECT * FROM %s r WHERE NOT EXISTS (SELECT FROM %s t WHERE %s))',
                               old_rows, source, same_key);
        END IF;
    END IF;

    rows := format('SELECT %s AS id, %s AS turn, %s AS whole FROM ', pgcrier.entity_id_sql(c.tracked),
        CASE WHEN complete THEN '0' ELSE 'row_number() OVER ()' END,
        CASE WHEN c.keeps_all THEN 'coalesce(r.*)' ELSE format('(SELECT coalesce(s.*) FROM (SELECT %s) s)',
            (SELECT string_agg(format('r.%I', name), ', ') FROM unnest(c.kept) name)) END);
    IF operation <> 'UPDATE' THEN
        RETURN format('INSERT INTO %s (entity_id, change_type, pgcrier_types, state) '
                      'SELECT id, %L, %L, to_json(whole) FROM (%s%s r) x',
                      outbox, CASE operation WHEN 'INSERT' THEN 'Created' ELSE 'Deleted' END, types, rows,
            CASE operation WHEN 'INSERT' THEN new_rows ELSE old_rows END);
    END IF;
    RETURN format($sql$INSERT INTO %1$s (entity_id, change_type, pgcrier_types, state%5$s)
        SELECT coalesce(n.id, o.id),
               CASE WHEN n.id IS NULL THEN 'Deleted' WHEN o.id IS NULL THEN 'Created' ELSE 'Updated' END,
               %7$L, coalesce(to_json(n.whole), to_json(o.whole))%6$s
        FROM (%2$s%3$s r) o FULL JOIN (%2$s%4$s r) n ON o.id = n.id AND o.turn = n.turn
        ORDER BY n.id IS NOT NULL$sql$,
        outbox, rows, old_rows, new_rows,
        CASE WHEN (spec -> 'old_state')::boolean THEN ', old_state' END,
        CASE WHEN (spec -> 'old_state')::boolean
             THEN ', CASE WHEN n.id IS NOT NULL THEN to_json(o.whole) END' END,
        types);
END $$;
