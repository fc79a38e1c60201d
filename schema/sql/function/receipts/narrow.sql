CREATE OR REPLACE FUNCTION pgcrier.narrow(parts jsonb, ids int8multirange) RETURNS int8multirange
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Each of those ranges from its first pending row on; one without any is left out. It costs one
    -- descent of the index for each range, however many ids were rolled back in it.
BEGIN
    IF NOT isempty(ids) THEN
        EXECUTE pgcrier.fill($sql$
            SELECT coalesce(range_agg(pgcrier.span(pgcrier_found, pgcrier.last_of(pgcrier_span))), '{}')
            FROM unnest($1) pgcrier_span, LATERAL (
                SELECT {id}::int8 FROM {table}
                WHERE {id} BETWEEN lower(pgcrier_span) AND pgcrier.last_of(pgcrier_span) AND {pending}
                ORDER BY {id} LIMIT 1) AS f(pgcrier_found)
        $sql$, parts) INTO ids USING ids;
    END IF;
    RETURN ids;
END $$;
