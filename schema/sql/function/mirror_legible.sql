CREATE OR REPLACE FUNCTION pgcrier.mirror_legible(document text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    -- JSON text with other escapes in place of \u0000 and surrogates, which PostgreSQL can store but
    -- cannot always read. It is only for comparing.
    SELECT CASE WHEN pg_catalog.strpos(document, E'\\u') OPERATOR(pg_catalog.=) 0 THEN document
           ELSE pg_catalog.regexp_replace(pg_catalog.regexp_replace(document,
                E'(?<!\\\\)((?:\\\\\\\\)*\\\\u)0000', E'\\1f8ff', 'g'),
                E'(?<!\\\\)((?:\\\\\\\\)*\\\\u)[dD](?=[89a-fA-F])', E'\\1e', 'g') END
$$;
