-- What the database has and the settings do not declare. They have the outboxes $1, of which $2 have
-- doorbells and $3 capture under the names $4; and the inboxes and mirrors $5, with the sources $6.
-- "table" is the outbox, inbox or mirror, and "sidecar" a running one that has it.
WITH declared AS MATERIALIZED (
    SELECT to_regclass(name) AS outbox, name IN (SELECT unnest($2::text[])) AS rings, prefix
    FROM unnest($1::text[]) name LEFT JOIN unnest($3::text[], $4::text[]) AS c(name, prefix) USING (name)
), running AS MATERIALIZED (
    SELECT name FROM (SELECT name, watched, expires_at FROM pgcrier.sidecar
                      UNION ALL SELECT owner, watched, max(expires_at) FROM pgcrier.lease GROUP BY 1, 2
                      UNION ALL SELECT owner, watched, max(expires_at) FROM pgcrier.feed GROUP BY 1, 2) s
    WHERE pgcrier.is_alive(name, watched, expires_at)
), served AS (
    SELECT outbox, min(name) AS sidecar
    FROM (SELECT name, unnest(outboxes) FROM pgcrier.sidecar UNION ALL SELECT owner, outbox FROM pgcrier.lease) AS s(name, outbox)
    WHERE name IN (TABLE running) GROUP BY outbox
), trigger AS MATERIALIZED (
    SELECT tgname, tgrelid::regclass AS "table", tgfoid, proname::text, pronamespace = 'pgcrier'::regnamespace AS is_ours
    FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgparentid = 0 AND NOT tgisinternal
), shown(name, outbox) AS (
    -- A dump without rows brings captures that are not registered. Their views show their outboxes.
    SELECT DISTINCT relname::text, refobjid::regclass
    FROM pg_class v JOIN pg_rewrite r ON ev_class = v.oid JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
    WHERE relnamespace = to_regnamespace('pgcrier_capture') AND refclassid = v.tableoid AND refobjid <> v.oid
), capture AS (
    SELECT name, coalesce(c.outbox, shown.outbox) AS outbox, c.outbox IS NOT NULL AS is_registered
    FROM (SELECT spec ->> 'name' AS name, outbox FROM pgcrier.capture) c
    FULL JOIN (SELECT proname::text AS name FROM pg_proc
               WHERE pronamespace = 'pgcrier'::regnamespace AND proname ~ '^capture_[0-9a-f]{8,}$') f USING (name)
    LEFT JOIN shown USING (name)
), found(kind, name, outbox, triggers) AS (
    SELECT 'capture', name, outbox, triggers FROM capture LEFT JOIN (
        SELECT DISTINCT ON (proname) proname AS name, format('%s on %s', string_agg(quote_ident(tgname), ', ' ORDER BY tgname), "table") AS triggers
        FROM trigger WHERE is_ours GROUP BY proname, "table" ORDER BY proname, count(*) DESC) t USING (name)
    -- A declared capture is registered by its migration, which a dry run has not made.
    WHERE NOT CASE WHEN is_registered THEN outbox IN (SELECT outbox FROM declared WHERE prefix IS NOT NULL AND outbox IS NOT NULL)
                   ELSE left(name, 16) IN (SELECT prefix FROM declared d WHERE prefix IS NOT NULL
                                           AND NOT EXISTS (SELECT FROM pgcrier.capture WHERE outbox = d.outbox)) END
    UNION ALL
    SELECT 'patterns', NULL, outbox, NULL FROM pgcrier.capture_set s
    WHERE NOT EXISTS (SELECT FROM declared WHERE outbox = s.outbox AND prefix IS NOT NULL)
    UNION ALL
    SELECT 'doorbell', "table"::text, "table", NULL FROM trigger
    WHERE is_ours AND proname = 'ring' AND starts_with(tgname, 'pgcrier_')
      AND NOT EXISTS (SELECT FROM declared WHERE outbox = "table" AND rings)
    UNION ALL
    SELECT 'outbox', NULL, outbox, triggers FROM pgcrier.outbox o LEFT JOIN pg_class c ON c.oid = outbox LEFT JOIN (
        SELECT lower(filled[1]) AS filled, string_agg(DISTINCT format('%I on %s', tgname, "table"), ', ') AS triggers
        FROM trigger JOIN pg_proc p ON p.oid = tgfoid, regexp_matches(prosrc, '\minsert\s+into\s+(?:[^\s.(]+\.)?"?([^\s"(]+)', 'gi') filled
        WHERE NOT is_ours GROUP BY 1) t ON filled = lower(relname)
    WHERE NOT EXISTS (SELECT FROM declared WHERE outbox = o.outbox)
)
SELECT kind, name, outbox::text AS "table", triggers, declared.outbox IS NOT NULL AS is_declared,
       CASE WHEN declared.outbox IS NULL THEN sidecar END AS sidecar
FROM found LEFT JOIN declared USING (outbox) LEFT JOIN served USING (outbox)
UNION ALL
SELECT mapping ->> 'kind', source, target::text, NULL, false, CASE WHEN owner IN (TABLE running) THEN owner END
FROM pgcrier.feed f
WHERE NOT EXISTS (SELECT FROM unnest($5::text[], $6::text[]) AS d(name, source) WHERE to_regclass(name) = target AND d.source = f.source)
ORDER BY 1, 3, 2
