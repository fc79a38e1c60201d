-- Statements that drop the schemas that were made for declared tables, if nothing is left in them.
SELECT string_agg(format(E'BEGIN DROP SCHEMA %I; EXCEPTION WHEN dependent_objects_still_exist THEN NULL; END;\n', nspname), '') AS sql
FROM pg_namespace WHERE nspname IN (SELECT called FROM pgcrier.added WHERE kind = 'schema') AND pg_has_role(nspowner, 'USAGE')
