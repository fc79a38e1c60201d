-- A row for each of the feeds with tables $1 and sources $2, in that order, even for one that is gone.
SELECT s.*, CASE WHEN s.kind IS NOT NULL THEN s.cause IS NOT NULL END AS stalled
FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS named(name, source, ordinal)
LEFT JOIN pgcrier.feed_status(2000) s
       ON s."table" = to_regclass(name)::text AND coalesce(s.source, '') = named.source
ORDER BY ordinal
