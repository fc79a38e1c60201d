CREATE OR REPLACE FUNCTION pgcrier.table_hash(target regclass) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
    -- Changes with all that a mapping assumes of a table's columns: names, types and NOT NULL.
BEGIN
    RETURN (SELECT pg_catalog.bit_xor(pg_catalog.hashnameextended(
                attname, (atttypid::bigint * 4096 + attnum * 2 + attnotnull::int) # (atttypmod::bigint << 32)))
            FROM pg_catalog.pg_attribute WHERE attrelid = target AND attnum > 0);
END $$;
