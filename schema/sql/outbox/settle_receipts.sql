-- Ends claim $1 and writes a receipt for each block: its ids are $2[i], and its event ids those of $5
-- from $3[i] to $4[i]. If the claim is gone, it changes nothing. It does not touch the outbox.
WITH claim AS (
  DELETE FROM pgcrier.claim WHERE id = $1::int8 RETURNING outbox
), written AS (
  INSERT INTO pgcrier.receipt (outbox, last_id, ids, prints)
  SELECT outbox, pgcrier.last_of(range_merge(ids)), ids,
         ARRAY(SELECT uuid_hash_extended(unnest(($5::uuid[])[first:last]), 0))
  FROM claim, unnest($2::text[]::int8multirange[], $3::int8[], $4::int8[]) AS block(ids, first, last)
)
SELECT EXISTS (TABLE claim) AS held
