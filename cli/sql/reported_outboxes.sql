-- The outboxes named $1, or with $2 all that are registered or that a sidecar has failed to migrate.
-- A Debezium table is known by the name of its copy. No name is resolved, since that can fail.
WITH relation AS (
    SELECT r.outbox, format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')) AS name, own
    FROM (SELECT outbox, outbox AS oid, true AS own FROM pgcrier.outbox
          UNION ALL SELECT outbox, source, false FROM pgcrier.capture WHERE spec ? 'copy') r
    JOIN pg_class c ON c.oid = r.oid JOIN pg_namespace n ON n.oid = relnamespace
), known AS MATERIALIZED (
    SELECT name AS alias, name FROM pgcrier.fault WHERE kind = 'outbox' AND expires_at > now()
    UNION SELECT name, min(name) FILTER (WHERE own) OVER (PARTITION BY outbox) FROM relation
)
SELECT DISTINCT name, true AS known FROM known WHERE name IS NOT NULL AND ($2::bool OR alias = ANY ($1::text[]))
UNION ALL
SELECT name, false FROM unnest($1) name WHERE name NOT IN (SELECT alias FROM known WHERE known.name IS NOT NULL)
