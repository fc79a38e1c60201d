-- Moves the offsets of source $1, for topics $2 and partitions $3, from $4 (-1: none yet) to $5, with
-- the rest of their rows. It fails unless they still stand at $4, so that no record takes effect twice.
WITH asked AS (
  SELECT * FROM unnest($2::text[], $3::int8[], $4::int8[], $5::int8[], $6::int8[], $7::int8[], $8::int8[],
                       $9::int8[], $10::int8[], $11::int8[], $12::text[])
      AS a(topic, partition, was, becomes, anchor_offset, anchor_hash, anchor_time, partitions,
           up_to_date_time, tombstone_ms, marks)
), moved AS (
  UPDATE {offsets} o
  SET next_offset = becomes, anchor_offset = nullif(a.anchor_offset, -1), anchor_hash = a.anchor_hash,
      anchor_time = a.anchor_time, partitions = a.partitions, marks = a.marks::int8[],
      up_to_date_time = nullif(a.up_to_date_time, 0), tombstone_ms = nullif(a.tombstone_ms, 0)
  FROM asked a
  WHERE o.source = $1::text AND o.topic = a.topic AND o.partition = a.partition
    AND greatest(o.next_offset, -1) = was RETURNING 1
), begun AS (
  INSERT INTO {offsets} (source, topic, partition, next_offset, anchor_offset, anchor_hash, anchor_time, partitions, marks,
                         up_to_date_time, tombstone_ms)
  SELECT $1, topic, partition, becomes, nullif(anchor_offset, -1), anchor_hash, anchor_time, partitions, marks::int8[],
         nullif(up_to_date_time, 0), nullif(tombstone_ms, 0)
  FROM asked WHERE was < 0 ON CONFLICT DO NOTHING RETURNING 1
)
SELECT CASE WHEN (SELECT count(*) FROM moved) + (SELECT count(*) FROM begun) < cardinality($2)
            THEN pgcrier.refuse('CR001', 'the offsets have moved') END
