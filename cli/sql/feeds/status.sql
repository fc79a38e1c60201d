-- The feeds of kind $4 with tables $1 and sources $2, or with $3 all of that kind. Counts stop at $5.
SELECT *
FROM pgcrier.feed_status($5::int8) s
WHERE kind = $4::text
  AND ($3::bool OR (s."table", coalesce(s.source, '')) IN (
          SELECT to_regclass(name)::text, source FROM unnest($1::text[], $2::text[]) AS named(name, source)))
