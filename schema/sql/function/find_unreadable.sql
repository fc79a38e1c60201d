CREATE OR REPLACE FUNCTION pgcrier.find_unreadable(firsts bigint[], lasts bigint[], most_rows bigint,
                                                   most_bytes bigint, max_row bigint, skipped text[],
                                                   target oid, read text, parts jsonb)
RETURNS SETOF bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- The first rows on which a sidecar's read fails, found by halving the range of ids. The first
    -- seven arguments are the read's own. It stops once it has seen as many good rows as the read
    -- asked for, or has found a bad one and used a quarter of a second.
DECLARE
    -- Making text of each row fetches its values, and fails where sending them would.
    probe constant text := 'SELECT count(*), sum(octet_length(convert_to(r::text, ''UTF8'')) / (r.event_id IS NOT NULL)::int)
                            FROM (' || read || ') r';
    deadline constant timestamptz := clock_timestamp() + interval '250ms';
    spans numeric[];
    low numeric;
    high numeric;
    within record;
    readable bigint;
    passed bigint := 0;
    any_found boolean := false;
BEGIN
    -- An error that no row is needed for is the table's.
    EXECUTE probe USING firsts[:0], lasts[:0], most_rows, most_bytes, max_row, skipped, target;
    EXECUTE pgcrier.fill('SELECT array_remove(ARRAY[min({id}), max({id})]::numeric[], NULL)
                          FROM {table} WHERE {pending} AND {id} >= $1', parts) INTO spans USING firsts[1];
    WHILE cardinality(spans) > 0 AND passed < most_rows AND NOT (any_found AND clock_timestamp() > deadline) LOOP
        low := spans[1];
        high := spans[2];
        spans := spans[3:];
        SELECT array_agg(greatest(f, low)::int8) AS firsts, array_agg(least(l, high)::int8) AS lasts INTO within
        FROM unnest(firsts, lasts) AS hole(f, l) WHERE f <= high AND l >= low;
        BEGIN
            EXECUTE probe INTO readable
            USING within.firsts, within.lasts, most_rows, most_bytes, max_row, skipped, target;
            passed := passed + readable;
        EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded
                       OR plpgsql_error OR data_corrupted THEN
            IF low = high THEN
                any_found := true;
                RETURN NEXT low;
            ELSE
                spans := ARRAY[low, low + div(high - low, 2), low + div(high - low, 2) + 1, high] || spans;
            END IF;
        END;
    END LOOP;
END $$;
