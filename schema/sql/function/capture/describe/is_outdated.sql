CREATE OR REPLACE FUNCTION pgcrier.is_outdated(relations regclass[]) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Whether the definitions of these tables may have changed since the caller's snapshot was taken.
    -- A query of the catalog cannot see such a change, but it sees that a row has been replaced.
DECLARE
    horizon integer := age(pg_snapshot_xmin(pg_current_snapshot())::xid);
BEGIN
    IF current_setting('transaction_isolation') = 'read committed' THEN
        RETURN false;
    END IF;
    RETURN EXISTS (SELECT FROM pg_class WHERE oid = ANY (relations::oid[]) AND age(xmax) <= horizon)
        OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (relations::oid[]) AND age(xmax) <= horizon)
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = ANY (relations::oid[]) AND age(xmax) <= horizon)
        OR cardinality(relations) > (SELECT count(*) FROM unnest(relations) r
                                     WHERE EXISTS (SELECT FROM pg_class WHERE oid = r));
END $$;
