-- Gives a new table the grants of an old one, so that the roles set up before an upgrade still work.
CREATE FUNCTION pgcrier.copy_grants(model regclass, target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given record;
BEGIN
    FOR given IN
        SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(relacl) WHERE oid = model AND grantee <> relowner
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', given.privilege_type, target, given.role);
    END LOOP;
END $$;
