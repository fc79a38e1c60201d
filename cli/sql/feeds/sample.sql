-- A row for each of the feeds with tables $1, sources $2 and kinds $3, in that order.
SELECT *, cause IS NOT NULL AS stalled, json_array_length(stopped) AS stopped_partitions
FROM pgcrier.feed_report($1::text[], $2::text[], $3::text[], 2000)
