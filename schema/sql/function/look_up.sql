CREATE OR REPLACE FUNCTION pgcrier.look_up(parts jsonb, ids bigint[])
RETURNS TABLE (id bigint, event_id uuid, lane bigint, topic text, key text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Those of the rows that are pending, by the mapping in "parts". If the mapping fails on a row,
    -- that row is found by halving, and what cannot be worked out for it is null.
DECLARE
    seen record;
    identifying text;
    locating text;
    half integer := cardinality(ids) / 2;
BEGIN
    BEGIN
        EXECUTE pgcrier.fill(
            'SELECT array_agg({id}::int8) AS ids, array_agg({event_id}) AS event_ids, array_agg({lane}) AS lanes,
                    array_agg(left({topic}, 300)) AS topics, array_agg(left({key}, 300)) AS keys
             FROM {table} WHERE {id} = ANY ($1) AND {pending}', parts) INTO seen USING ids;
        RETURN QUERY SELECT * FROM unnest(seen.ids, seen.event_ids, seen.lanes, seen.topics, seen.keys);
        RETURN;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded
                   OR plpgsql_error OR data_corrupted THEN
        NULL;
    END;
    IF cardinality(ids) > 32 THEN
        RETURN QUERY SELECT * FROM pgcrier.look_up(parts, ids[:half])
                     UNION ALL SELECT * FROM pgcrier.look_up(parts, ids[half + 1:]);
        RETURN;
    END IF;

    identifying := pgcrier.fill('SELECT {event_id} FROM {table} WHERE {id} = $1 AND {pending}', parts);
    locating := pgcrier.fill('SELECT {lane}, left({topic}, 300), left({key}, 300)
                             FROM {table} WHERE {id} = $1 AND {pending}', parts);
    FOR id IN EXECUTE pgcrier.fill('SELECT {id} FROM {table} WHERE {id} = ANY ($1) AND {pending}', parts) USING ids LOOP
        SELECT NULL, NULL, NULL, NULL INTO event_id, lane, topic, key;
        BEGIN
            EXECUTE identifying INTO event_id USING id;
        EXCEPTION WHEN OTHERS THEN
            NULL;
        END;
        BEGIN
            EXECUTE locating INTO lane, topic, key USING id;
        EXCEPTION WHEN OTHERS THEN
            NULL;
        END;
        RETURN NEXT;
    END LOOP;
END $$;
