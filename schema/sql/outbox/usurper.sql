-- The id of the last row that the receipts reach, if a receipt names that id and yet the row is pending.
-- Once ids have been drawn again from a lower value, that row is nearly always a new one.
(SELECT {id}::int8 FROM {table}
 WHERE {id} = (SELECT max({id}) FROM {table} WHERE {id} <= {top})
   AND CASE WHEN (SELECT true FROM (SELECT outbox, last_id, ids FROM pgcrier.receipt) AS pgcrier_receipt(pgcrier_outbox, pgcrier_last, pgcrier_ids)
                  WHERE pgcrier_outbox = {outbox} AND pgcrier_last BETWEEN {id}::int8 AND {id}::int8 | 255
                    AND pgcrier_ids @> {id}::int8 LIMIT 1) THEN {pending} END
 LIMIT 1)
