-- Comes before the inspection of the table named $1, so that a change during the inspection shows in
-- the first survey. "outranks" says whether its owner could borrow the sidecar's rights with a trigger.
-- $2 is what publishing does to the table, for pgcrier.vet().
SELECT pgcrier.table_hash(t) AS columns, pgcrier.portable_types(t) AS types,
       EXISTS (SELECT FROM pgcrier.lease WHERE outbox = t) AS registered,
       (SELECT pgcrier.outranks(relowner) FROM pg_class WHERE oid = t) AS outranks,
       (SELECT pgcrier.vet(t, $2) FROM pg_class WHERE oid = t) AS vetted
FROM to_regclass($1) t
