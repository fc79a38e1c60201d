-- Follows the query "finished" in a WITH list, and writes the receipts for its rows.
, pgcrier_written AS (
  INSERT INTO pgcrier.receipt (outbox, last_id, ids, prints)
  SELECT {outbox}, max(id), range_agg(pgcrier.span(id, id)), array_agg(uuid_hash_extended(event_id, 0))
  FROM finished GROUP BY id >> 8
)
