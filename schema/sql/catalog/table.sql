-- What there is to know about the table named $1 as a whole. No row if there is none.
SELECT c.oid, c.relkind,
       (WITH RECURSIVE tree(oid) AS (
            SELECT c.oid UNION ALL SELECT inhrelid
            FROM tree, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid OFFSET 0) i)
        SELECT bool_or((SELECT relpersistence FROM pg_class WHERE oid = tree.oid) <> 'p') FROM tree) AS unlogged,
       row_security_active(c.oid) AS row_security,
       has_table_privilege(c.oid, 'SELECT') AS may_select,
       has_any_column_privilege(c.oid, 'UPDATE') AS may_update,
       has_table_privilege(c.oid, 'DELETE') AS may_delete,
       current_user AS role,
       coalesce(c.reloptions::text, '') AS options
FROM pg_class c WHERE c.oid = to_regclass($1)
