CREATE OR REPLACE FUNCTION pgcrier.mirror_share(model regclass, fresh regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Opens a new table of a mirror to the roles that may use an older one, its owner included.
BEGIN
    PERFORM pgcrier.copy_grants(model, fresh);
    EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', fresh,
                   (SELECT relowner::regrole FROM pg_class WHERE oid = model));
END $$;
