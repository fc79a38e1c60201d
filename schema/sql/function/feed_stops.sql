CREATE OR REPLACE FUNCTION pgcrier.feed_stops(stops jsonb)
RETURNS TABLE (topic text, partition integer, "offset" bigint, last_offset bigint, key text, reason text,
               description text)
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The stopped partitions in pgcrier.feed.stops. Skipping helps unless last_offset is below "offset".
    SELECT s.*, format('partition %s of topic %s is stopped at offset %s%s: %s',
                       s.partition, s.topic, s."offset", ', key ' || s.key, s.reason)
    FROM jsonb_to_recordset($1) AS s(topic text, partition integer, "offset" bigint, last_offset bigint,
                                     key text, reason text)
    ORDER BY 1, 2
$$;
