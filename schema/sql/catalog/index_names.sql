-- The names that are in use in the schema of each table $1[i], and that start with $2[i]. The table need not exist.
SELECT relname AS name
FROM unnest($1::text[], $2::text[]) AS t(name, prefix), LATERAL (
    SELECT relname FROM pg_class WHERE relname >= prefix::name AND relname < (prefix || '~')::name
      AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = (parse_ident(t.name))[1]::name) OFFSET 0) c
