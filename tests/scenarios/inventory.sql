-- A line for each object in pgcrier's schemas. A capture's hash is left out of its name.
WITH ours AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname LIKE 'pgcrier%'
), role(name) AS (
    VALUES ('application'), ('operator'), ('sidecar'), ('stranger'), ('worker')
), line(text) AS (
    SELECT format('schema %s:%s', nspname, (
        SELECT string_agg(format(' %s %s;', name, privilege), '' ORDER BY name, privilege)
        FROM role, unnest('{USAGE, CREATE}'::text[]) privilege WHERE has_schema_privilege(name, ours.oid, privilege)))
    FROM ours
    UNION ALL
    SELECT format('relation %s.%s:%s', nspname, relname, (
        SELECT string_agg(format(' %s %s;', name, held), '' ORDER BY name) FROM role, LATERAL (
            SELECT string_agg(privilege, ', ' ORDER BY n) AS held
            FROM unnest('{SELECT, INSERT, UPDATE, REFERENCES, DELETE, TRUNCATE, TRIGGER}'::text[]) WITH ORDINALITY p(privilege, n)
            WHERE CASE WHEN n <= 4 THEN has_any_column_privilege(name, c.oid, privilege)
                       ELSE has_table_privilege(name, c.oid, privilege) END) h
        WHERE held IS NOT NULL))
    FROM pg_class c JOIN ours ON ours.oid = relnamespace WHERE relkind NOT IN ('i', 'c')
    UNION ALL
    SELECT format('trigger %s on %s.%s: %s', tgname, nspname, relname, tgfoid::regproc)
    FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN ours ON ours.oid = relnamespace WHERE NOT tgisinternal
    UNION ALL
    SELECT format('function %s.%s/%s: %s rights, %s search path%s', nspname, proname, pronargs,
                  CASE WHEN prosecdef THEN 'OWNER''S' ELSE 'caller''s' END,
                  CASE WHEN 'search_path=pg_catalog, pg_temp' = ANY (proconfig) THEN 'fixed' ELSE 'caller''s' END,
                  CASE WHEN NOT has_function_privilege('stranger', p.oid, 'EXECUTE') THEN ', not public' END)
    FROM pg_proc p JOIN ours ON ours.oid = pronamespace
)
SELECT string_agg(named, E'\n' ORDER BY named COLLATE "C")
FROM line, regexp_replace(text, 'capture_[0-9a-f]{8}', 'capture_HASH', 'g') named
