-- Those of the tables $1 that everybody may read, or the roles of Supabase's and PostgREST's web clients.
SELECT c.oid::regclass AS "table", string_agg(DISTINCT CASE role WHEN 'public' THEN 'PUBLIC' ELSE role END, ', ') AS roles
FROM pg_class c,
     (SELECT 'public' UNION ALL SELECT rolname::text FROM pg_roles WHERE rolname IN ('anon', 'authenticated', 'web_anon')) AS r(role)
WHERE c.oid = ANY (ARRAY(SELECT to_regclass(unnest($1::text[]))::oid))
  AND NOT relrowsecurity AND has_any_column_privilege(role, c.oid, 'SELECT') AND has_schema_privilege(role, relnamespace, 'USAGE')
GROUP BY c.oid ORDER BY c.oid
