CREATE OR REPLACE FUNCTION pgcrier.find_unreadable(firsts bigint[], lasts bigint[], most_rows bigint,
                                                   most_bytes bigint, max_row bigint, skipped text[],
                                                   target oid, read text, try_row text, parts jsonb)
RETURNS SETOF bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- The first row on which a sidecar's read fails, found by halving the range of ids, and those
    -- that follow closely, as far as a quarter of a second allows. The first seven arguments are the
    -- read's own. It finds none if as many rows as the read asked for are good.
DECLARE
    -- Making text of each row fetches its values, and fails where sending them would.
    probe constant text := 'SELECT count(*), sum(octet_length(convert_to(r::text, ''UTF8'')) / (r.event_id IS NOT NULL)::int)
                            FROM (' || read || ') r';
    deadline timestamptz;
    spans numeric[];
    low numeric;
    high numeric;
    within record;
    readable bigint;
    passed bigint := 0;
    culprit bigint;
BEGIN
    -- An error that no row is needed for is the table's.
    EXECUTE probe USING firsts[:0], lasts[:0], most_rows, most_bytes, max_row, skipped, target;
    EXECUTE pgcrier.fill('SELECT array_remove(ARRAY[min({id}), max({id})]::numeric[], NULL)
                          FROM {table} WHERE {unmarked} AND {id} >= $1', parts) INTO spans USING firsts[1];
    WHILE cardinality(spans) > 0 AND passed < most_rows AND culprit IS NULL LOOP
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
                culprit := low;
                RETURN NEXT culprit;
            ELSE
                spans := ARRAY[low, low + div(high - low, 2), low + div(high - low, 2) + 1, high] || spans;
            END IF;
        END;
    END LOOP;

    -- Bad rows come in runs, and halving for each would be slow.
    deadline := clock_timestamp() + interval '250ms';
    passed := 0;
    FOR culprit IN EXECUTE pgcrier.fill(
        'SELECT id FROM (
             SELECT r.id FROM {spans} AS s(pgcrier_first, pgcrier_last), LATERAL (
                 SELECT {id}::int8 AS id FROM {table}
                 WHERE {pending} AND {id} > $1 AND {id} BETWEEN pgcrier_first AND pgcrier_last ORDER BY {id} LIMIT 4000) r
             LIMIT 4000) r
         WHERE (SELECT true FROM pgcrier.failure f WHERE f.outbox = $2 AND f.row_id = r.id) IS NULL ORDER BY id', parts)
        USING culprit, target
    LOOP
        BEGIN
            EXECUTE try_row USING culprit, max_row;
            passed := passed + 1;
        EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded
                       OR plpgsql_error OR data_corrupted THEN
            passed := 0;
            RETURN NEXT culprit;
        END;
        EXIT WHEN passed > 64 OR clock_timestamp() > deadline;
    END LOOP;
END $$;
