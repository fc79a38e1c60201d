-- Of the feeds with tables $1, sources $2 and kinds $3, or with $4 of all, those of kind $5. Counts stop at $6.
SELECT * FROM pgcrier.feed_report(CASE WHEN NOT $4::bool THEN $1::text[] END, $2::text[], $3::text[], $6::int8)
WHERE kind = $5::text
