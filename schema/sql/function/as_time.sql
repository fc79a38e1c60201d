CREATE OR REPLACE FUNCTION pgcrier.as_time(value bigint) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    -- A time, given as one or as milliseconds since 1970. Anything else is null, never an error.
    SELECT CASE WHEN value BETWEEN 0 AND 253402300799999
                THEN pg_catalog.to_timestamp(0) + value * interval '1ms' END
$$;
CREATE OR REPLACE FUNCTION pgcrier.as_time(value anyelement) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN pg_catalog.pg_typeof(value) IN ('timestamptz'::regtype, 'timestamp', 'date')
                THEN value::text::timestamptz END
$$;
