-- Follows a look at sequence $1's last value. nextval() locks its sequence until the transaction
-- ends, so these are all who may still commit an id drawn by then. "ended" says whether all of the
-- earlier list $2 have ended. A prepared transaction changes its name, so it always counts as open.
SELECT coalesce(array_agg(virtualtransaction), '{}') AS holders, count(*) = 0 AS none,
       NOT coalesce(bool_or(pid IS NULL OR virtualtransaction = ANY ($2::text[])), false) AS ended
FROM pg_locks
WHERE locktype = 'relation' AND relation = $1::text::regclass
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND pid IS DISTINCT FROM pg_backend_pid()
