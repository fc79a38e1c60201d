CREATE OR REPLACE FUNCTION pgcrier.feed_status(exact_up_to bigint DEFAULT 1000000)
RETURNS TABLE (kind text, "table" text, source text, owner text, lag bigint, pending bigint,
               processing bigint, dead bigint, cause text, stalled_since timestamptz)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET lock_timeout = '200ms' AS $$
    -- One row for each mirror, and each source of an inbox. "lag" counts offsets that have yet to be
    -- taken in. An inbox's counts are of all its sources, and stop at exact_up_to.
DECLARE
    f pgcrier.feed;
BEGIN
    FOR f IN SELECT * FROM pgcrier.feed WHERE EXISTS (SELECT FROM pg_class WHERE oid = target)
             ORDER BY target::text, feed.source LOOP
        kind := f.mapping ->> 'kind';
        "table" := f.target;
        source := nullif(f.source, '');
        owner := CASE WHEN pgcrier.is_alive(f.owner, f.watched, f.expires_at) THEN f.owner END;
        lag := CASE WHEN owner IS NOT NULL THEN f.lag END;
        -- An owner takes 20 s to report a stall, and owners may keep changing sooner than that.
        IF f.trouble IS NULL AND f.unproved_since < now() - interval '35s' THEN
            f.trouble := 'a partition has not moved under the last few owners; their logs may say why';
            f.trouble_since := least(f.trouble_since, f.unproved_since);
        END IF;
        cause := nullif(concat_ws('; ',
            CASE WHEN owner IS NULL THEN 'no sidecar consumes for it; start pgcrier run, or read its log'
                 ELSE f.trouble END,
            (SELECT string_agg(description, '; ') FROM pgcrier.feed_stops(f.stops))), '');
        stalled_since := CASE WHEN owner IS NULL THEN least(f.trouble_since, f.expires_at, now())
                              WHEN cause IS NOT NULL THEN f.trouble_since END;
        SELECT NULL, NULL, NULL INTO pending, processing, dead;
        IF kind = 'inbox' THEN
            BEGIN
                PERFORM pgcrier.vet(f.target, 'SELECT');
                EXECUTE pgcrier.inbox_expand(f.target, $sql$
                    SELECT (SELECT count(*) FROM (SELECT FROM {table} WHERE {state} = 'pending'
                                                  ORDER BY {scheduled_at} LIMIT $1) r),
                           (SELECT count(*) FROM (SELECT FROM {table} WHERE {state} = 'processing' LIMIT $1) r),
                           (SELECT count(*) FROM (SELECT FROM {table} WHERE {state} = 'dead' LIMIT $1) r)
                $sql$) INTO pending, processing, dead USING exact_up_to;
            EXCEPTION WHEN OTHERS THEN
                cause := concat_ws('; ', cause, 'its messages cannot be counted: ' || SQLERRM);
                stalled_since := coalesce(stalled_since, now());
            END;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
