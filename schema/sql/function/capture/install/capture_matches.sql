CREATE OR REPLACE FUNCTION pgcrier.capture_matches(patterns jsonb, outbox regclass)
RETURNS TABLE ("table" text, source regclass)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = on SET jit = off AS $$
    -- The tables that entity.capture stands for. Each pattern has "schema" and "name" for LIKE, and
    -- "except" if it takes tables away. One without a wildcard has "table", and counts even if there is
    -- no such table.
    --
    -- A wildcard passes over the tables that pgcrier reads or fills, since capturing those could go in a
    -- circle, also once they have been pruned, and over those that are captured as part of another.
    WITH pattern AS (SELECT * FROM jsonb_to_recordset(patterns) AS p(schema text, name text, "table" text, "except" boolean)),
    found AS MATERIALIZED (
        SELECT c.oid, relispartition, nspname, bool_or(p."table" IS NOT NULL) AS is_named,
               format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')) AS "table"
        FROM pattern p JOIN pg_namespace n ON nspname LIKE p.schema
        JOIN pg_class c ON relnamespace = n.oid AND relname LIKE p.name AND (relkind IN ('r', 'p') OR p."table" IS NOT NULL)
        GROUP BY c.oid, relispartition, nspname, relname HAVING bool_or(p."except") IS NOT TRUE)
    SELECT "table", oid::regclass FROM found
    WHERE is_named OR NOT relispartition AND nspname !~ '^(pg_|pgcrier$|pgcrier_capture$|information_schema$)'
        AND oid IS DISTINCT FROM outbox
        AND oid NOT IN (SELECT o.outbox FROM pgcrier.outbox o UNION ALL SELECT target FROM pgcrier.feed
                        UNION ALL SELECT beside.oid FROM pgcrier.feed JOIN pg_class fed ON fed.oid = target
                                  JOIN pg_class beside ON beside.relnamespace = fed.relnamespace
                                  WHERE starts_with(beside.relname, left(fed.relname, 40)) AND beside.relname ~ '_(offsets|deleted|renumbered)$'
                                    AND (length(fed.relname) > 40 OR substr(beside.relname, length(fed.relname) + 2) IN ('offsets', 'deleted', 'renumbered'))
                        UNION ALL SELECT c.source FROM pgcrier.capture c WHERE c.spec ? 'copy'
                        UNION ALL SELECT p.outbox FROM pgcrier.pruned p
                        UNION ALL SELECT relation FROM pgcrier.added WHERE kind = 'table' AND relation::text = called
                        UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent IN (SELECT oid FROM found))
    UNION
    SELECT "table", NULL FROM pattern WHERE "except" IS NOT TRUE AND "table" IS NOT NULL AND "table" NOT IN (SELECT "table" FROM found)
$$;
