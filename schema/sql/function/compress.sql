CREATE OR REPLACE FUNCTION pgcrier.compress(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Has a new table compress large values with lz4, if the server was built with it. That costs its
    -- writers much less than the default does.
DECLARE
    changes text := (SELECT string_agg(format('ALTER %I SET COMPRESSION lz4', attname), ', ') FROM pg_attribute
                     WHERE attrelid = target AND attnum > 0 AND attstorage = 'x');
BEGIN
    IF changes IS NOT NULL AND (SELECT 'lz4' = ANY (enumvals) FROM pg_settings WHERE name = 'default_toast_compression') THEN
        EXECUTE format('ALTER TABLE %s %s', target, changes);
    END IF;
END $$;
