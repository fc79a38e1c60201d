CREATE OR REPLACE FUNCTION pgcrier.span(first bigint, last bigint) RETURNS int8range
LANGUAGE sql IMMUTABLE AS $$
    -- The ids from the first to the last. A range cannot end after the highest bigint, so it has no end then.
    SELECT pg_catalog.int8range(first, nullif(last, 9223372036854775807) + 1)
$$;
CREATE OR REPLACE FUNCTION pgcrier.last_of(span int8range) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(pg_catalog.upper(span) - 1, 9223372036854775807) $$;
CREATE OR REPLACE FUNCTION pgcrier.ids_through(last bigint DEFAULT 9223372036854775807) RETURNS int8multirange
LANGUAGE sql IMMUTABLE AS $$
    -- Every id up to that one, and none for null.
    SELECT CASE WHEN last IS NULL THEN '{}'
                ELSE pg_catalog.int8multirange(pgcrier.span(-9223372036854775808, last)) END
$$;
