-- The idempotency key of record r. One that is known only by its offset gets its hash as well, if
-- another record has had that offset. A row without a hash is the same record if it has the same
-- payload, and is not older than the record.
CASE WHEN r.hash IS NULL THEN r.key ELSE r.key || coalesce((
  SELECT '#' || to_hex(r.hash) FROM {table} m WHERE m.{source} = $1::text AND m.{idempotency_key} = r.key
  AND coalesce(m.{record_hash} <> r.hash,
               m.{payload} <> coalesce(r.payload, 'null') OR extract(epoch FROM m.{created_at}) * 1000 < r.time_ms)), '') END
