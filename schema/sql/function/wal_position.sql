CREATE OR REPLACE FUNCTION pgcrier.wal_position() RETURNS bigint
LANGUAGE plpgsql AS $$
    -- How far the WAL has been written. Once it is flushed that far, every row that can be seen by
    -- now is durable. Null where a flush proves nothing, because a standby must have the rows too,
    -- or where the server does not tell: some hosted ones refuse these functions.
BEGIN
    RETURN CASE WHEN current_setting('synchronous_standby_names') = '' AND pg_current_wal_flush_lsn() IS NOT NULL
                THEN pg_current_wal_insert_lsn() - '0/0' END;
EXCEPTION WHEN OTHERS THEN
    RETURN NULL;
END $$;
