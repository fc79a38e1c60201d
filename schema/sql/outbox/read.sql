-- The first pending rows whose ids lie in the ranges from $1[i] to $2[i], in order: at most $3, and
-- no more once they come to $4 bytes. A row of more than $5 bytes comes without its values. Left out
-- are the topics in $6, and the rows that a failure of outbox $7 holds up. It takes no row lock.
--
-- Each LIMIT also keeps the planner from rearranging what is inside it.
SELECT id, event_id, size {names}
FROM (
  SELECT *, {before} AS before
  FROM (
    SELECT id, event_id, size, CASE WHEN size <= $5::int8 THEN size::int4 ELSE 0 END AS cost {bounded}
    FROM (
      SELECT found.*, {size} AS size
      FROM unnest($1::int8[], $2::int8[]) AS hole(first, last), LATERAL (
        SELECT id::int8, event_id {names}
        FROM (SELECT {id} AS id, {event_id} AS event_id, {topic} AS topic, {lane} AS lane {values}
              FROM {table} WHERE {pending}) r
        WHERE r.id BETWEEN hole.first AND hole.last AND CASE
          WHEN (SELECT min(row_id) FROM pgcrier.failure WHERE outbox = $7::oid) IS NULL
            THEN cardinality($6::text[]) = 0 OR r.topic <> ALL ($6)
          WHEN r.id <= (SELECT max(row_id) FROM pgcrier.failure WHERE outbox = $7::oid)
           AND (SELECT coalesce(f.next_try_at > now(), true) FROM pgcrier.failure f
                WHERE f.outbox = $7::oid AND f.row_id = r.id)
            THEN false
          ELSE r.topic <> ALL ($6) AND NOT EXISTS (
            SELECT FROM pgcrier.failure f
            WHERE f.lane = r.lane AND f.row_id < r.id AND f.outbox::int8 = $7::oid::int8
              AND ({holds} OR f.next_try_at IS NOT NULL))
          END
        ORDER BY r.id LIMIT $3::int8) found
      LIMIT $3) sized
    ) bounded
  ) counted
WHERE before < $4::int8
