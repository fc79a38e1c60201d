CREATE OR REPLACE FUNCTION pgcrier.restrict_triggers(outbox regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Takes TRIGGER on a capture's outbox from the roles that lack the caller's rights, with which their
    -- trigger would run. GRANT ALL and default privileges hand it out unnoticed.
DECLARE
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END FROM pg_class, aclexplode(relacl)
        WHERE oid = outbox AND pg_has_role(relowner, 'USAGE') AND privilege_type = 'TRIGGER' AND grantee <> relowner
          AND CASE grantee WHEN 0 THEN true ELSE NOT pg_has_role(grantee, current_user, 'MEMBER') END
    LOOP
        EXECUTE format('REVOKE TRIGGER ON %s FROM %s CASCADE', outbox, role);
    END LOOP;
END $$;
