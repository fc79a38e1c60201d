-- Takes the newest $3 rows with ids from $1[1] to $2[1] that may be sent and have never failed, and
-- gives the first $4 pending rows that are among them or share a lane with them. It looks no further
-- than $5 pending rows. $6 and $7 are for sendable.sql.
WITH pgcrier_span(pgcrier_first, pgcrier_last) AS MATERIALIZED (
  SELECT * FROM {spans} s
), pgcrier_newest AS MATERIALIZED (
  SELECT r.* FROM (SELECT * FROM pgcrier_span ORDER BY pgcrier_first DESC OFFSET 0) s, LATERAL (
    SELECT r.id, r.lane FROM (SELECT {id} AS id, {topic} AS topic, {lane} AS lane FROM {table} WHERE {pending}) r
    WHERE r.id BETWEEN greatest(pgcrier_first, ($1::int8[])[1]) AND least(pgcrier_last, ($2::int8[])[1])
      AND CASE WHEN (SELECT true FROM pgcrier.failure f WHERE f.outbox = $7::oid AND f.row_id = r.id) THEN false
               ELSE {sendable} END
    ORDER BY r.id DESC LIMIT $3::int8) r
  LIMIT $3::int8
)
SELECT id::int8 FROM (
  SELECT r.* FROM pgcrier_span, LATERAL (
    SELECT {id} AS id, CASE WHEN {id} NOT IN (SELECT * FROM pgcrier.opaque_rows($7::oid)) THEN {lane} END AS lane
    FROM {table} WHERE {pending} AND {id} BETWEEN pgcrier_first AND pgcrier_last ORDER BY {id} LIMIT $5::int8) r
  WHERE EXISTS (TABLE pgcrier_newest) LIMIT $5::int8) r
WHERE r.lane IN (SELECT unnest(ARRAY(SELECT lane FROM pgcrier_newest)))
   OR r.id IN (SELECT unnest(ARRAY(SELECT id FROM pgcrier_newest)))
ORDER BY id LIMIT $4::int8
