CREATE OR REPLACE FUNCTION pgcrier.inbox_complete_all(inbox regclass, ids uuid[], tokens uuid[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off AS $$
    -- pgcrier.inbox_complete() for many messages in one statement, which locks them in the order given.
    -- It raises SQLSTATE CR001 if any lease is lost.
DECLARE
    completed bigint;
BEGIN
    -- The hidden "processing" keeps the planner from that state's index, which is full of dead entries.
    EXECUTE pgcrier.inbox_expand(inbox, $sql$
        UPDATE {table} SET {state} = 'processed', {processed_at} = $3, {updated_at} = $3
        FROM unnest($1, $2) AS held(pgcrier_id, pgcrier_token)
        WHERE {id} = pgcrier_id AND {claim_token} = pgcrier_token AND {state} || '' = 'processing'
          AND {lease_expires_at} > $3
    $sql$) USING ids, tokens, clock_timestamp();
    GET DIAGNOSTICS completed = ROW_COUNT;
    IF completed < cardinality(ids) THEN
        RAISE EXCEPTION 'the leases on % of % messages have been lost', cardinality(ids) - completed, cardinality(ids)
            USING ERRCODE = 'CR001';
    END IF;
END $$;
