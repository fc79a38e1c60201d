-- Moves the offsets of source $1, for topics $2 and partitions $3, from $4 (-1: none yet) to $5. It
-- fails unless they still stand at $4, so that no record takes effect twice.
WITH asked AS (
  SELECT * FROM unnest($2::text[], $3::int8[], $4::int8[], $5::int8[]) AS a(topic, partition, old, new)
), moved AS (
  UPDATE {offsets} o SET next_offset = new FROM asked a
  WHERE o.source = $1::text AND o.topic = a.topic AND o.partition = a.partition AND o.next_offset = old RETURNING 1
), begun AS (
  INSERT INTO {offsets} SELECT $1, topic, partition, new FROM asked WHERE old < 0 ON CONFLICT DO NOTHING RETURNING 1
)
SELECT CASE WHEN (SELECT count(*) FROM moved) + (SELECT count(*) FROM begun) < cardinality($2)
            THEN pgcrier.refuse('CR001', 'the offsets have moved') END
