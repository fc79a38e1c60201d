-- How far the snapshot into the outbox named $1 has come, and about how many rows its source has.
-- With $2 it starts over. No row unless that outbox captures a table.
UPDATE pgcrier.capture SET snapshot_after = CASE WHEN NOT $2::bool THEN snapshot_after END
WHERE outbox = $1::text::regclass
RETURNING CASE WHEN snapshot_after IS NOT NULL THEN snapshot_rows END AS done,
          (SELECT sum(greatest(reltuples, 0))::int8 FROM pg_class WHERE relkind = 'r'
           AND oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(source)) || source::oid)) AS total
