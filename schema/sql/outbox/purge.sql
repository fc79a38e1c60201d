-- Looks at the next $2 rows after id $1, and deletes those that were delivered more than $3 ms ago.
-- "old" says whether it is worth looking further. It goes by the primary key: an index on the time
-- would slow every settling down.
WITH chunk AS MATERIALIZED (
  SELECT max(id) AS pgcrier_last, count(*) AS pgcrier_count, min(created_at) AS pgcrier_oldest,
         now() - $3::int8 * interval '1ms' AS pgcrier_cutoff
  FROM (SELECT {id} AS id, {created_at} AS created_at FROM {table}
        WHERE {id} > $1::int8 ORDER BY {id} LIMIT CASE WHEN {expires} THEN $2::int8 ELSE 0 END) r
), purged AS (
  DELETE FROM {table}
  WHERE {id} > $1 AND {id} <= (SELECT pgcrier_last FROM chunk) AND (SELECT {may_expire} FROM chunk)
    AND {expires_from} < (SELECT pgcrier_cutoff FROM chunk)
  RETURNING 1
)
SELECT pgcrier_last AS last, pgcrier_count AS seen, (SELECT count(*) FROM purged) AS purged,
       coalesce(pgcrier_oldest < pgcrier_cutoff, false) AS old
FROM chunk
