CREATE OR REPLACE FUNCTION pgcrier.cron_offsets(t timestamp, zone text, OUT low interval, OUT high interval)
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- How far a zone is ahead of UTC around that reading of its clocks. The two differ near a change.
DECLARE
    before constant timestamp := t - interval '36h';
    after constant timestamp := t + interval '36h';
    first constant interval := timezone(zone, timezone('UTC', before)) - before;
    last constant interval := timezone(zone, timezone('UTC', after)) - after;
BEGIN
    low := least(first, last);
    high := greatest(first, last);
END $$;
