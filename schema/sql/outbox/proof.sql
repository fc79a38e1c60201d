-- Follows a SELECT list, in a query about a row of the outbox: the receipts that prove that row. The
-- names are such that they hide none of the table's.
FROM (SELECT outbox, discarded, blind, last_id, delivered_at, ids, prints FROM pgcrier.receipt)
  AS pgcrier_receipt(pgcrier_outbox, pgcrier_discarded, pgcrier_blind, pgcrier_last, pgcrier_at, pgcrier_ids, pgcrier_prints)
WHERE pgcrier_outbox = {outbox} AND pgcrier_last BETWEEN {id}::int8 AND {id}::int8 | 255
  AND CASE WHEN pgcrier_ids @> {id}::int8 THEN {print} = ANY (pgcrier_prints) END
