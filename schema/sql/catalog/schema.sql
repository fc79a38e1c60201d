-- What the catalog says about schema pgcrier; no row if there is none. It runs nothing of that schema's.
--
-- "version" is that of its objects, for when a dump without rows has left the ledger empty. Before
-- version 7 no function states it, so it is told by what each step added.
--
-- "lesser" names a role that owns the schema, or before the first step anything in it, and that would
-- gain rights if the current role ran its code.
WITH own AS (
    SELECT oid, nspowner, ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = n.oid AND relkind = 'r'
                                AND relname IN ('version', 'outbox', 'failure', 'capture', 'feed', 'schedule')) AS tables
    FROM pg_namespace n WHERE nspname = 'pgcrier'
), me AS (
    SELECT rolsuper OR rolcreaterole AS mighty FROM pg_roles WHERE rolname = current_user
)
SELECT 'version' = ANY (tables) AS has_ledger,
       coalesce((SELECT substring(prosrc, '\d{1,9}')::int FROM pg_proc WHERE pronamespace = own.oid
                 AND proname = 'schema_version' LIMIT 1),
                (SELECT 6 FROM pg_proc WHERE pronamespace = own.oid AND proname = 'schedule_advance' LIMIT 1),
                cardinality(array_remove(tables, 'version'))) AS version,
       (SELECT role::regrole FROM (
            SELECT nspowner
            UNION SELECT relowner FROM pg_class WHERE NOT 'outbox' = ANY (tables) AND relnamespace = own.oid
            UNION SELECT proowner FROM pg_proc WHERE NOT 'outbox' = ANY (tables) AND pronamespace = own.oid) AS r(role)
        WHERE NOT pg_has_role(role, current_user, 'MEMBER')
          AND CASE WHEN current_setting('is_superuser')::bool THEN true
                   WHEN role = (SELECT datdba FROM pg_database WHERE datname = current_database()) THEN false
                   ELSE mighty OR NOT 'outbox' = ANY (tables) AND NOT pg_has_role(role, 'USAGE') END
        LIMIT 1) AS lesser
FROM own, me
