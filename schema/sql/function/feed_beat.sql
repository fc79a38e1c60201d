CREATE OR REPLACE FUNCTION pgcrier.feed_beat(feed regclass, feed_source text, me text, is_watched boolean,
                                             lease_ms bigint, new_lag bigint, new_trouble text,
                                             OUT owned boolean, OUT lag bigint)
LANGUAGE plpgsql AS $$
    -- Takes or renews a feed's lease. The lease only saves work: offsets fence the writes.
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE pgcrier.feed f
    SET owner = me, watched = is_watched, expires_at = clock_timestamp() + lease_ms * interval '1ms',
        lag = new_lag, trouble = new_trouble,
        trouble_since = CASE WHEN new_trouble IS NOT NULL THEN coalesce(trouble_since, now()) END
    WHERE target = feed AND source = feed_source AND CASE
        WHEN owner IS NULL OR owner = me OR expires_at < clock_timestamp() THEN true
        ELSE pgcrier.is_gone(owner, watched) END;
    owned := FOUND;
    SELECT f.lag INTO lag FROM pgcrier.feed f WHERE target = feed AND source = feed_source;
    IF NOT FOUND THEN
        RAISE EXCEPTION '% has been made anew, and waits to be migrated', feed USING ERRCODE = 'CR002';
    END IF;
END $$;
