CREATE OR REPLACE FUNCTION pgcrier.fill(pattern text, parts jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Replaces each {name} by that part, in one pass; null if there is no other text or part.
BEGIN
    RETURN (SELECT string_agg(CASE WHEN n % 2 = 1 THEN piece ELSE parts ->> piece END, '' ORDER BY n)
            FROM string_to_table(replace(pattern, '}', '{'), '{') WITH ORDINALITY AS p(piece, n)
            WHERE piece <> '');
END $$;
