-- The privileges on our own tables, $1[i] on $2[i], that the current role lacks.
SELECT string_agg(privilege || ' on ' || name, ', ') AS missing
FROM unnest($1::text[], $2::text[]) AS need(privileges, name), string_to_table(privileges, ', ') privilege
WHERE NOT has_table_privilege(name, privilege)
