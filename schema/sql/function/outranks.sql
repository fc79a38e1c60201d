CREATE OR REPLACE FUNCTION pgcrier.outranks(role oid) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Whether the caller holds powers that the role must not borrow: it is a superuser, may create
    -- roles or owns this schema, and the role is not one of its members. With null, whether it
    -- holds such powers at all.
BEGIN
    RETURN pg_has_role(role, current_user, 'MEMBER') IS NOT TRUE AND (
        pg_has_role((SELECT nspowner FROM pg_namespace WHERE nspname = 'pgcrier'), 'USAGE') OR
        (SELECT rolcreaterole FROM pg_roles WHERE rolname = current_user));
END $$;
