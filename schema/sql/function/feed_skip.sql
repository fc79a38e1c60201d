CREATE OR REPLACE FUNCTION pgcrier.feed_skip(stopped regclass, only_topic text, at_partition integer,
                                             first_offset bigint, last_offset bigint DEFAULT NULL)
RETURNS SETOF pgcrier.skipped LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Moves a partition that is stopped at first_offset past what stops it, or past last_offset, and
    -- records that. only_topic may be null, unless several topics are stopped at the same place.
    -- A mirror that may have missed deletes stays where it is, and counts as up to date from now on.
DECLARE
    s record;
    skipped pgcrier.skipped;
    moved bigint;
BEGIN
    FOR s IN SELECT f.source, (f.mapping ->> 'offsets')::regclass AS offsets, stop.*,
                    f.stops @> jsonb_build_array(jsonb_build_object(
                        'topic', stop.topic, 'partition', stop.partition, 'lapse', true)) AS lapse
             FROM pgcrier.feed f, pgcrier.feed_stops(f.stops) stop
             WHERE target = stopped AND stop.partition = at_partition AND stop."offset" = first_offset
               AND stop.topic = coalesce(only_topic, stop.topic) AND stop.last_offset >= stop."offset"
             FOR UPDATE OF f LOOP
        IF s.topic <> skipped.topic THEN
            RAISE EXCEPTION 'topics % and % are both stopped there', skipped.topic, s.topic
                USING ERRCODE = 'ambiguous_parameter', HINT = 'write TOPIC:PARTITION:OFFSET';
        END IF;
        PERFORM pgcrier.feed_guard(ARRAY[s.offsets]);
        s.last_offset := CASE WHEN s.lapse THEN first_offset - 1 ELSE greatest(s.last_offset, last_offset) END;
        EXECUTE format('INSERT INTO %s AS o (source, topic, partition, next_offset) VALUES ($1, $2, $3, $5 + 1) '
                       'ON CONFLICT (source, topic, partition) DO UPDATE SET next_offset = excluded.next_offset '
                       'WHERE o.next_offset <= $4', s.offsets)
        USING s.source, s.topic, at_partition, first_offset, s.last_offset;
        GET DIAGNOSTICS moved = ROW_COUNT;
        CONTINUE WHEN moved = 0;
        IF s.lapse THEN
            EXECUTE format('UPDATE %s SET up_to_date_time = extract(epoch FROM now()) * 1000, tombstone_ms = NULL '
                           'WHERE source = $1 AND topic = $2 AND partition = $3', s.offsets)
            USING s.source, s.topic, at_partition;
        END IF;
        UPDATE pgcrier.feed SET stops = (
            SELECT coalesce(jsonb_agg(stop), '[]') FROM jsonb_array_elements(stops) stop
            WHERE NOT stop @> jsonb_build_object('topic', s.topic, 'partition', at_partition))
        WHERE target = stopped AND source = s.source;
        INSERT INTO pgcrier.skipped
        VALUES (stopped, s.source, s.topic, at_partition, first_offset, s.last_offset, s.key, s.reason)
        RETURNING * INTO skipped;
        RETURN NEXT skipped;
    END LOOP;
    IF skipped.topic IS NULL THEN
        RAISE EXCEPTION 'no record stops partition % of % at offset %', at_partition, stopped, first_offset
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'pgcrier status shows where it is stopped';
    END IF;
END $$;
