-- The first failed and quarantined rows of each of the outboxes named $1.
SELECT ordinal - 1 AS outbox, f.* FROM unnest($1::text[]) WITH ORDINALITY AS named(name, ordinal), LATERAL (
  SELECT row_id AS id, CASE WHEN next_try_at IS NULL THEN 'quarantined' ELSE 'failed' END AS state,
         topic, key, attempts, to_char(failed_at, 'YYYY-MM-DD HH24:MI:SS"Z"') AS since, error
  FROM pgcrier.failure WHERE outbox = (
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE nspname = (parse_ident(name))[1]::name AND relname = (parse_ident(name))[2]::name)
  ORDER BY row_id LIMIT 10) f
