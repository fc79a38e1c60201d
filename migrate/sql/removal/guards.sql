-- The checks for pending rows: a row for each outbox, and one for each table that is captured. $1 is empty
-- if schema pgcrier is not up to date.
--
-- The SQL in an older registration cannot be trusted, but such an outbox is marked or else deletes what it
-- has sent. Reading a table can run its owner's code, and only an up-to-date schema can rule that out.
WITH guard AS (
    SELECT outbox, coalesce(old, format('PERFORM pgcrier.refuse_pending(%L);', outbox)) AS quick,
           coalesce(old, format('PERFORM pgcrier.refuse_pending(%L, thorough => true);', outbox)) AS thorough
    FROM pgcrier.outbox JOIN pg_class c ON c.oid = outbox, LATERAL (
        SELECT format('IF %s THEN RAISE SQLSTATE ''55000'' USING MESSAGE = %L, HINT = %L; END IF;', CASE
            WHEN NOT pg_has_role(relowner, current_user, 'MEMBER') THEN 'true'
            ELSE format('EXISTS (SELECT FROM %s%s)', outbox, CASE WHEN mapping ->> 'layout' <> 'custom' THEN ' WHERE NOT published' END) END,
            format('%s may have pending rows', outbox), 'run pgcrier run --drain with its settings, or leave them unsent with --force')
    ) AS o(any_old), LATERAL (SELECT CASE WHEN $1::text[] = '{}' OR NOT mapping ? 'id' THEN any_old END) AS l(old)
)
SELECT "table", string_agg(quick, E'\n') AS quick, min(thorough) AS thorough FROM (
    SELECT outbox, quick, thorough FROM guard
    UNION ALL SELECT source, quick, NULL FROM guard JOIN pgcrier.capture USING (outbox)) AS g("table", quick, thorough)
GROUP BY "table" ORDER BY "table"::text
