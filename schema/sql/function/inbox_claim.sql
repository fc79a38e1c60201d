CREATE OR REPLACE FUNCTION pgcrier.inbox_claim(inbox regclass, most integer DEFAULT 10,
                                               lease interval DEFAULT '30s', only_source text DEFAULT NULL)
RETURNS TABLE (id uuid, claim_token uuid, source text, idempotency_key text, aggregate_id text,
               event_type text, correlation_id text, payload jsonb, headers jsonb, attempt integer,
               payload_kind text, raw bytea, suspect boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
    -- Claims due messages, each the earliest unfinished one of its aggregate. Commit before handling
    -- them. A message whose lease has ended costs an attempt and is claimed alone, so that one which
    -- kills its worker ends up dead and takes no others with it. It is a "suspect": a worker
    -- with several threads should run nothing beside it.
DECLARE
    lost record;
    chosen uuid[];
    crowded boolean;
BEGIN
    LOOP
        EXECUTE pgcrier.inbox_expand(inbox, $sql$
            UPDATE {table} SET {attempt} = {attempt} + 1, {last_error} = 'its lease ended', {updated_at} = now(),
                {state} = CASE WHEN {attempt} + 1 >= {max_attempts} THEN 'dead' ELSE 'pending' END
            WHERE {id} = (SELECT {id} FROM {table} WHERE {state} = 'processing' AND {lease_expires_at} < $2
                          AND ($1 IS NULL OR {source} = $1) LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING {id} AS id, {state} = 'dead' AS dead
        $sql$) INTO lost USING only_source, clock_timestamp();
        EXIT WHEN lost.dead IS NOT TRUE;
    END LOOP;

    -- First among the oldest that are due. That is all of them, unless the inbox is crowded.
    IF lost.id IS NULL THEN
        EXECUTE pgcrier.inbox_expand(inbox, $sql$
            WITH oldest AS MATERIALIZED (
                SELECT {id} AS id, {lane} AS lane, {sequence} AS sequence FROM {table}
                WHERE {state} = 'pending' AND {scheduled_at} <= $3 AND ($1 IS NULL OR {source} = $1)
                ORDER BY {scheduled_at} LIMIT $2 * 4 + 60)
            SELECT ARRAY(
                SELECT taken
                FROM oldest AS o(pgcrier_id, pgcrier_lane, pgcrier_sequence), LATERAL (
                    SELECT {id} AS taken FROM {table}
                    WHERE {id} = pgcrier_id AND {state} || '' = 'pending' AND {scheduled_at} <= $3
                      AND (pgcrier_lane IS NULL OR pgcrier_sequence = (
                          SELECT {sequence} FROM {table} WHERE {live} AND {lane} = pgcrier_lane
                          ORDER BY {sequence} LIMIT 1))
                    FOR UPDATE SKIP LOCKED) t
                LIMIT $2) AS found,
                   (SELECT count(*) FROM (SELECT FROM oldest OFFSET $2 * 4 + 59) r) > 0
        $sql$) INTO chosen, crowded USING only_source, most, clock_timestamp();
    ELSE
        chosen := ARRAY[lost.id];
    END IF;

    -- The oldest all wait behind others: step from one aggregate's first message to the next one's,
    -- starting anywhere, and then take messages that have no aggregate.
    IF crowded AND cardinality(chosen) < most THEN
        EXECUTE pgcrier.inbox_expand(inbox, $sql$
            WITH RECURSIVE head(pgcrier_lane, pgcrier_last, pgcrier_id) AS (
                VALUES ($5, 9223372036854775807, NULL::uuid), (-9223372036854775807, $5, NULL)
                UNION ALL
                SELECT next.lane, pgcrier_last, next.id FROM head, LATERAL (
                    SELECT {lane} AS lane, {id} AS id FROM {table}
                    WHERE {live} AND {lane} > pgcrier_lane AND {lane} <= pgcrier_last
                    ORDER BY {lane}, {sequence} LIMIT 1) next)
            SELECT $4 || ARRAY(
                SELECT taken FROM (
                    SELECT pgcrier_id FROM head UNION ALL
                    (SELECT {id} FROM {table} WHERE {live} AND {lane} IS NULL ORDER BY {lane}, {sequence})) h,
                LATERAL (
                    SELECT {id} AS taken FROM {table}
                    WHERE {id} = pgcrier_id AND {id} <> ALL ($4) AND {state} || '' = 'pending'
                      AND {scheduled_at} <= $3 AND ($1 IS NULL OR {source} = $1)
                    FOR UPDATE SKIP LOCKED) t LIMIT $2)
        $sql$) INTO chosen USING only_source, most - cardinality(chosen), clock_timestamp(), chosen,
                                 hashtextextended(random()::text, 0);
    END IF;

    -- A dead message that has been revived is first again, but a later one may still be running.
    FOR id, claim_token, source, idempotency_key, aggregate_id, event_type, correlation_id, payload, headers,
        attempt, payload_kind, raw IN EXECUTE pgcrier.inbox_expand(inbox, $sql$
        UPDATE {table} SET {state} = 'processing', {claim_token} = gen_random_uuid(), {claimed_at} = $2,
                           {lease_expires_at} = $2 + $3, {updated_at} = $2
        WHERE {id} = ANY ($1) AND ({lane} IN (SELECT {lane} FROM {table} WHERE {state} = 'processing'
                                              AND {lease_expires_at} >= $2)) IS NOT TRUE
        RETURNING {id}, {claim_token}, {source}::text, {idempotency_key}::text, {aggregate_id}::text,
            {event_type}::text, {correlation_id}::text, {payload}, {headers}, {attempt}, {payload_kind}, {raw}
    $sql$) USING chosen, clock_timestamp(), lease LOOP
        suspect := lost.id IS NOT NULL;
        -- jsonb holds 1e131071 in a few bytes, and writes it out in full. The sidecar keeps such a
        -- value as bytes, but a row can come from elsewhere. Returning it would fail the whole claim.
        IF (SELECT sum(scale(n::numeric) + log(greatest(abs(n::numeric), 1))) < 256 * 1024 * 1024
            FROM (SELECT jsonb_path_query(payload, 'strict $.**{0 to 500} ? (@.type() == "number")') AS n) numbers
            WHERE scale(n::numeric) > 100 OR abs(n::numeric) > 1e100) IS NOT FALSE THEN
            RETURN NEXT;
        ELSE
            PERFORM pgcrier.inbox_dead(inbox, id, claim_token, 'its numbers take over 256 MiB to write out');
        END IF;
    END LOOP;
END $$;
