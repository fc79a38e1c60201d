CREATE OR REPLACE FUNCTION pgcrier.guard() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Guards the columns that its trigger names as arguments. They hold SQL, or say which table it
    -- runs on, and other roles run it. So only the table's owner may set them, whatever the grants are.
DECLARE
    owner regrole := (SELECT relowner FROM pg_class WHERE oid = TG_RELID);
BEGIN
    IF NOT pg_has_role(owner, 'USAGE') AND EXISTS (
        SELECT FROM unnest(TG_ARGV) name WHERE to_jsonb(NEW) -> name IS DISTINCT FROM to_jsonb(OLD) -> name)
    THEN
        RAISE EXCEPTION 'only role % may register a table in %', owner, TG_RELID::regclass
            USING ERRCODE = 'insufficient_privilege', HINT = 'run pgcrier migrate as that role';
    END IF;
    RETURN NEW;
END $$;
