-- A step for each index that pgcrier has named. A partitioned one cannot be dropped concurrently, and takes
-- those of its partitions along.
SELECT format('drop index %s', c.oid::regclass) AS what, indrelid::regclass AS "table", relkind = 'i' AS is_concurrent,
       format('DROP INDEX %sIF EXISTS %s', CASE relkind WHEN 'i' THEN 'CONCURRENTLY ' END, c.oid::regclass) AS sql
FROM pg_class c JOIN pg_index ON indexrelid = c.oid
WHERE relname ~ '^pgcrier(_[0-9a-f]{8}){2,3}(_[0-9]+)?$' AND NOT relispartition AND relpersistence <> 't' AND pg_has_role(relowner, 'USAGE')
  AND NOT indisreplident AND c.oid NOT IN (SELECT conindid FROM pg_constraint)
ORDER BY 1
