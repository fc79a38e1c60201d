-- Takes from other roles the two privileges with which they could put code into schema pgcrier.
-- Default privileges can hand them out unnoticed.
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT 'TRIGGER ON ' || c.oid::regclass AS privilege, grantee FROM pg_class c, aclexplode(relacl)
        WHERE relnamespace = 'pgcrier'::regnamespace AND privilege_type = 'TRIGGER' AND grantee <> relowner
        UNION SELECT 'CREATE ON SCHEMA pgcrier', grantee FROM pg_namespace, aclexplode(nspacl)
        WHERE nspname = 'pgcrier' AND privilege_type = 'CREATE' AND grantee <> nspowner AND pg_has_role(nspowner, 'USAGE')
          AND NOT EXISTS (SELECT FROM pg_class WHERE oid = 'pgcrier.version'::regclass AND relowner = grantee)
    LOOP
        EXECUTE format('REVOKE %s FROM %s CASCADE', given.privilege,
                       CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
END;
