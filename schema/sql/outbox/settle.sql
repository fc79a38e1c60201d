-- Ends claim $1 and finishes the rows whose ids are $2 (ascending) and whose event ids are $3. If
-- the claim is gone, it changes nothing. An id alone is not enough: ids can be used again. It fails
-- unless it finishes exactly those rows.
WITH claim AS (
  DELETE FROM pgcrier.claim WHERE id = $1::int8 RETURNING 1
), finished AS (
  {finish}
  WHERE EXISTS (TABLE claim) AND {found} AND {findable}
    AND {event_id} = ($3::uuid[])[width_bucket({id}::int8, $2::int8[])]
  {returning}
) {noted}
SELECT CASE WHEN NOT EXISTS (TABLE claim) THEN false
            WHEN (SELECT count(*) FROM finished WHERE done) = cardinality($2::int8[]) THEN true
            ELSE pgcrier.refuse('CR005', 'delivered rows are gone, or still pending') END AS held
