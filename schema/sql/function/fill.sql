CREATE OR REPLACE FUNCTION pgcrier.fill(pattern text, parts jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Replaces each {name} by that part, or by nothing if the part is null. What is put in is not
    -- looked at again, and braces around anything else stay.
BEGIN
    RETURN (SELECT coalesce(string_agg(CASE WHEN n = 1 THEN piece
                                            WHEN name <> piece AND parts ? name
                                                THEN concat(parts ->> name, substr(piece, length(name) + 2))
                                            ELSE '{' || piece END, '' ORDER BY n), '')
            FROM (SELECT piece, n, split_part(piece, '}', 1) AS name
                  FROM string_to_table(pattern, '{') WITH ORDINALITY AS p(piece, n)) pieces);
END $$;
