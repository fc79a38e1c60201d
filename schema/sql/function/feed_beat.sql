CREATE OR REPLACE FUNCTION pgcrier.feed_beat(feed regclass, feed_source text, me text, is_watched boolean,
                                             lease_ms bigint, new_lag bigint, new_trouble text, new_stops jsonb,
                                             proved boolean, OUT owned boolean, OUT lag bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Takes or renews a feed's lease, or with 0 ms releases it, and stores the owner's report. Null
    -- stops are not known yet. The lease only saves work: offsets fence the writes.
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE pgcrier.feed f
    SET owner = CASE WHEN lease_ms > 0 THEN me END, watched = is_watched,
        expires_at = clock_timestamp() + lease_ms * interval '1ms',
        lag = new_lag, trouble = new_trouble, stops = coalesce(new_stops, stops),
        unproved_since = CASE WHEN proved THEN NULL
                              WHEN expires_at < now() - interval '1min' THEN now()
                              ELSE coalesce(unproved_since, now()) END,
        trouble_since = CASE WHEN new_trouble IS NOT NULL OR coalesce(new_stops, stops) <> '[]'
                             THEN coalesce(trouble_since, now()) END
    WHERE target = feed AND source = feed_source AND pgcrier.is_vacant(owner, watched, expires_at, me);
    owned := FOUND;
    SELECT f.lag INTO lag FROM pgcrier.feed f WHERE target = feed AND source = feed_source;
    IF NOT FOUND THEN
        RAISE EXCEPTION '% has been made anew, and waits to be migrated', feed USING ERRCODE = 'CR002';
    END IF;
END $$;
