CREATE OR REPLACE FUNCTION pgcrier.wal_timeline() RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The server's timeline, which a promotion or a point-in-time recovery changes and a crash does not. It is
    -- null on a standby, and where the server does not tell. pg_control_checkpoint() would show it too late.
BEGIN
    RETURN left(pg_walfile_name('0/1'), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;
