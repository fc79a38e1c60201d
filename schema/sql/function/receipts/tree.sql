CREATE OR REPLACE FUNCTION pgcrier.tree(target regclass) RETURNS oid[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A table with its partitions and children. Unlike pg_partition_tree(), it locks none of them.
BEGIN
    RETURN ARRAY(WITH RECURSIVE tree(oid) AS (
                     SELECT target::oid UNION ALL SELECT inhrelid
                     FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) i)
                 TABLE tree);
END $$;
