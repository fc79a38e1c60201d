-- The first pending rows whose ids lie in the ranges from $1[i] to $2[i], in order: at most $3, and
-- no more once they come to $4 bytes. A row of more than $5 bytes comes without its values. $6 and $7
-- are for sendable.sql. It takes no row lock.
--
-- Each LIMIT also keeps the planner from rearranging what is inside it.
SELECT id, event_id, size {names}
FROM (
  SELECT *, {before} AS before
  FROM (
    SELECT id, event_id, size, CASE WHEN size <= $5::int8 THEN size::int4 ELSE 0 END AS cost {bounded}
    FROM (
      SELECT found.*, {size} AS size
      FROM {holes} AS hole(first, last), LATERAL (
        SELECT id::int8, event_id {names}
        FROM (SELECT {id} AS id, {event_id} AS event_id, {topic} AS topic, {lane} AS lane {values}
              FROM {table} WHERE {pending}) r
        WHERE r.id BETWEEN hole.first AND hole.last AND {sendable}
        ORDER BY r.id LIMIT $3::int8) found
      LIMIT $3) sized
    ) bounded
  ) counted
WHERE before < $4::int8
