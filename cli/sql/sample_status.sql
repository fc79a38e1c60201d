-- A row for each of the outboxes named $1, in that order, even for one that is gone.
SELECT s.* FROM unnest($1::text[]) WITH ORDINALITY AS named(name, ordinal)
LEFT JOIN pgcrier.status(ARRAY(SELECT to_regclass(unnest($1))), 2000) s ON s."table" = to_regclass(name)::text
ORDER BY ordinal
