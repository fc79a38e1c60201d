CREATE OR REPLACE FUNCTION pgcrier.column_hash(target regclass) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
    -- Changes with the names and types of a table's columns. Null if the caller's snapshot may be
    -- older than they are.
BEGIN
    RETURN (SELECT bit_xor(hashnameextended(attname, atttypid::bigint * 2048 + attnum))
            FROM pg_attribute WHERE attrelid = target AND attnum > 0
            HAVING current_setting('transaction_isolation') = 'read committed'
                OR bool_and(xmax = 0)
               AND has_column_privilege(target, (max(attnum) + 1)::int2, 'SELECT') IS NULL);
END $$;
