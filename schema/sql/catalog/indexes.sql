-- The table named $1 and each of its leaf partitions, with a row for each column of each index.
-- One that has none gets a row of nulls. Each OFFSET keeps the planner from reading a whole catalog.
-- Unlike pg_partition_tree(), walking pg_inherits locks no partition.
WITH RECURSIVE tree(oid, relkind) AS (
    SELECT oid, relkind FROM pg_class WHERE oid = to_regclass($1)
    UNION ALL SELECT inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid)
    FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) i WHERE relkind = 'p'
)
SELECT t.oid::regclass AS "table", t.oid <> to_regclass($1) AS on_partition,
       i.indexrelid::regclass AS sql_name, x.relname AS name, i.indisvalid AS valid,
       i.indisunique AS is_unique, i.indisprimary AS is_primary,
       x.relam = 403 AS btree, i.indnkeyatts AS key_count, k.position,
       coalesce((SELECT attname FROM pg_attribute
                 WHERE attrelid = t.oid AND attnum = i.indkey[k.position - 1]), '') AS key,
       pg_get_expr(i.indpred, i.indrelid) AS predicate
FROM (SELECT oid FROM tree WHERE relkind <> 'p' OR oid = to_regclass($1)) t
LEFT JOIN LATERAL (SELECT * FROM pg_index WHERE indrelid = t.oid OFFSET 0) i ON true
LEFT JOIN LATERAL (SELECT * FROM pg_class WHERE oid = i.indexrelid OFFSET 0) x ON true
LEFT JOIN generate_series(1, i.indnkeyatts) AS k(position) ON true
ORDER BY on_partition, t.oid, i.indexrelid, k.position
