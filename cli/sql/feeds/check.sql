-- What keeps the feeds with tables $1, sources $2 and kinds $3 from going on. That no sidecar runs is no fault here.
SELECT r.place - 1 AS feed, found.*
FROM pgcrier.feed_report($1::text[], $2::text[], $3::text[], 1) WITH ORDINALITY
     AS r(kind, "table", source, owner, lag, pending, processing, dead, cause, stalled_since, stopped, place),
LATERAL (SELECT description, CASE WHEN last_offset >= "offset" THEN format('%s:%s:%s', topic, partition, "offset") END AS place
         FROM pgcrier.feed_stops(stopped::jsonb)
         UNION ALL
         SELECT cause, NULL WHERE owner IS NOT NULL AND cause IS NOT NULL AND json_array_length(stopped) = 0) found
