-- What the user should know before the outboxes and inboxes $1 lose their registrations. With "*" it is
-- about an uninstall.
WITH scope AS (
    SELECT '*' = ANY ($1::text[]) AS is_all
), ending AS MATERIALIZED (
    SELECT outbox, mapping, pgcrier.measure(outbox, 100000) AS seen FROM pgcrier.outbox
    WHERE outbox IN (SELECT oid FROM pg_class) AND ((TABLE scope) OR outbox::text IN (SELECT unnest($1)))
)
SELECT format('%s keeps %s%s pending rows, which are sent only if it is declared again', outbox,
              CASE WHEN (seen).estimated THEN 'about ' END, (seen).undelivered) AS note
FROM ending WHERE (seen).undelivered > 0
UNION ALL
SELECT format('%s may keep pending rows: %s', outbox, (seen).error) FROM ending WHERE (seen).error IS NOT NULL
UNION ALL
SELECT format('%s can no longer be written with pgcrier.record()', outbox) FROM ending WHERE mapping ? 'source_table'
UNION ALL
SELECT format('%s loses %s schedules: %s', outbox, count(*), left(string_agg(name, ', ' ORDER BY name), 200))
FROM pgcrier.schedule JOIN ending USING (outbox) GROUP BY outbox
UNION ALL
SELECT DISTINCT format('%s keeps %s messages that have not been handled', "table", pending + processing)
FROM pgcrier.feed_status() WHERE pending + processing > 0 AND ((TABLE scope) OR "table" IN (SELECT unnest($1)))
UNION ALL
SELECT format('%s loses its receipts, so a new installation would send its delivered rows again', oid::regclass)
FROM pg_class WHERE (TABLE scope) AND oid IN (SELECT outbox FROM pgcrier.receipt)
UNION ALL
SELECT format('%s loses %s rows in pgcrier.discarded', outbox, count(*)) FROM pgcrier.discarded WHERE (TABLE scope) GROUP BY outbox
