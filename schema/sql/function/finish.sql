CREATE OR REPLACE FUNCTION pgcrier.finish(parts jsonb, ids bigint[], event_ids uuid[])
RETURNS TABLE (id bigint, outcome text, problem text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Finishes as many of the delivered rows as it can in a quarter of a second, finding the
    -- others by halving. The ids ascend. It returns the rows that it did not finish, each "gone",
    -- "rejected" or "delayed". A fault of the whole table raises its error instead.
DECLARE
    chosen constant text := '{id} = ANY ($3) AND {findable} AND {event_id} = $2[width_bucket({id}::int8, $1)]';
    finishing constant text := pgcrier.fill('WITH finished AS ({finish} WHERE ' || chosen || ' {returning}) {noted}
                                             SELECT count(*) FILTER (WHERE done) FROM finished', parts);
    patience constant text := current_setting('lock_timeout');
    deadline timestamptz;
    found_ids bigint[];
    untouched integer;
    spans int4range[];
    span int4range;
    some_ids bigint[];
    middle integer;
    finished bigint;
    culprit text;
    at_fault integer := 0;
BEGIN
    SET CONSTRAINTS ALL IMMEDIATE;
    EXECUTE finishing USING ids, event_ids, ids[:0];
    -- A row that nobody has ever locked is unlikely to be at fault, so those go first and together.
    EXECUTE pgcrier.fill('SELECT array_agg({id}::int8 ORDER BY xmax = 0 DESC), count(*) FILTER (WHERE xmax = 0)
                          FROM {table} WHERE ' || chosen, parts) INTO found_ids, untouched USING ids, event_ids, ids;
    RETURN QUERY SELECT g, 'gone', NULL FROM (SELECT unnest(ids) EXCEPT SELECT unnest(found_ids)) AS gone(g);
    spans := array_remove(ARRAY[int4range(1, untouched + 1),
                                int4range(untouched + 1, coalesce(cardinality(found_ids), 0) + 1)], 'empty');

    PERFORM set_config('lock_timeout', '2ms', true);
    deadline := clock_timestamp() + interval '250ms';
    WHILE cardinality(spans) > 0 LOOP
        span := spans[1];
        spans := spans[2:];
        some_ids := found_ids[lower(span):upper(span) - 1];
        -- Where one row after another is at fault, most of the rest will be too.
        IF clock_timestamp() > deadline OR at_fault >= 8 THEN
            RETURN QUERY SELECT unnest(some_ids), 'delayed', 'other rows of its batch could not be finished';
            CONTINUE;
        END IF;
        BEGIN
            EXECUTE finishing INTO finished USING ids, event_ids, some_ids;
            PERFORM pgcrier.refuse('CR005', 'still pending') WHERE finished < cardinality(some_ids);
            at_fault := 0;
        EXCEPTION WHEN OTHERS THEN
            IF cardinality(some_ids) > 1 THEN
                -- The halves go in any order, so that no row is always the last to be tried.
                middle := (lower(span) + upper(span)) / 2;
                spans := ARRAY(SELECT unnest(ARRAY[int4range(lower(span), middle), int4range(middle, upper(span))])
                               ORDER BY random()) || spans;
                CONTINUE;
            END IF;
            -- The error's own message could quote the row.
            GET STACKED DIAGNOSTICS culprit = CONSTRAINT_NAME;
            at_fault := at_fault + 1;
            id := some_ids[1];
            outcome := CASE WHEN SQLSTATE IN ('55P03', '40P01') THEN 'delayed' ELSE 'rejected' END;
            problem := CASE WHEN outcome = 'delayed' THEN 'another transaction has it locked'
                            WHEN SQLSTATE = 'CR005' THEN 'it stays pending; look for a trigger that undoes the change, and at custom.mark'
                            ELSE format('PostgreSQL rejected the change (SQLSTATE %s%s)', SQLSTATE,
                                        ', constraint ' || nullif(culprit, '')) END;
            RETURN NEXT;
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END $$;
