-- A read that also claims its rows, for owner $8 in epoch $9 as claim $10, if they are few and the
-- claim needs no flush. $11 is true for exactly-once delivery.
--
-- The claim locks the lease while the rows are sent to the client, so they must fit into the
-- socket's buffers. Each EXISTS only sets the order: the WAL's position is taken after the snapshot,
-- but before the read prunes any page, which would move it.
WITH wal AS MATERIALIZED (
  SELECT pgcrier.wal_position()
), taken AS MATERIALIZED (
  SELECT * FROM (
{read}
  ) r WHERE EXISTS (TABLE wal)
), claim AS MATERIALIZED (
  SELECT CASE WHEN count(*) BETWEEN 1 AND 64 AND count(event_id) = count(*) AND sum(size::float8) <= 32768
              THEN pgcrier.make_claim($7::oid, $8::text, $9::int8, $10::int8, array_agg(id),
                                      array_agg(event_id) FILTER (WHERE $11::bool), (TABLE wal), false) END
  FROM taken
)
SELECT * FROM taken WHERE EXISTS (TABLE claim)
