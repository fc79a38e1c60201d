-- How the registration of the outbox named $1 compares with the mapping $2; no row if it has none.
-- It is usable if the application's calls work with it. The sidecar goes by its own mapping.
SELECT mapping = $2::jsonb AND made IS NOT NULL AS current,
       ARRAY[mapping -> 'layout', mapping -> 'source_table', mapping -> 'source_key'] =
       ARRAY[$2::jsonb -> 'layout', $2::jsonb -> 'source_table', $2::jsonb -> 'source_key'] AS usable
FROM pgcrier.outbox JOIN pgcrier.lease USING (outbox) WHERE outbox = $1::text::regclass
