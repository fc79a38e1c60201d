CREATE OR REPLACE FUNCTION pgcrier.prune_failures(target regclass, parts jsonb, first_id bigint,
                                                  last_id bigint, follows boolean DEFAULT true)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET enable_hashjoin = on AS $$
    -- Forgets the failures of rows that are no longer pending, which sets their keys free. With
    -- "follows" it also moves a failure to its row's lane, if the topic or the key has changed.
DECLARE
    ids bigint[] := ARRAY(SELECT row_id FROM pgcrier.failure
                          WHERE outbox = target AND row_id BETWEEN first_id AND last_id);
    opaque bigint[];
    changed boolean;
BEGIN
    IF cardinality(ids) = 0 THEN
        RETURN;
    END IF;
    EXECUTE pgcrier.fill('SELECT array_agg({id}::int8) FROM {table} WHERE {id} = ANY ($1) AND {pending}', parts)
    INTO opaque USING ARRAY(SELECT * FROM pgcrier.opaque_rows(target));
    ids := ARRAY(SELECT unnest(ids) EXCEPT SELECT unnest(opaque));

    WITH seen AS MATERIALIZED (
        SELECT f.row_id, r.lane, r.lane IS DISTINCT FROM f.lane AS moves,
               r.id IS NOT NULL AND (r.event_id <> f.event_id) IS NOT TRUE AS stays
        FROM pgcrier.failure f LEFT JOIN pgcrier.look_up(parts, ids) r ON r.id = f.row_id
        WHERE f.outbox = target AND f.row_id BETWEEN first_id AND last_id AND f.row_id IN (SELECT unnest(ids))
    ), forgotten AS (
        DELETE FROM pgcrier.failure WHERE outbox = target
        AND row_id = ANY (ARRAY(SELECT row_id FROM seen WHERE NOT stays)) RETURNING 1
    ), moved AS (
        UPDATE pgcrier.failure f SET lane = seen.lane FROM seen
        WHERE follows AND stays AND moves AND f.outbox = target AND f.row_id = seen.row_id
          AND f.row_id BETWEEN first_id AND last_id RETURNING 1
    )
    SELECT EXISTS (TABLE forgotten) OR EXISTS (TABLE moved) INTO changed;
    IF changed THEN
        PERFORM pgcrier.revise(target);
    END IF;
END $$;
