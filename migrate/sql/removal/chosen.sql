-- Comes before a query about what is to be removed. It goes by the catalog alone, so it suits every
-- version of schema pgcrier, and a schema that is partly gone. $1 lists captures by their names, doorbells
-- by their tables, and other objects as "relation NAME" or "function NAME". With "*" it stands for all
-- captures and doorbells.
WITH RECURSIVE chosen(name) AS (
    SELECT unnest($1::text[])
), space AS (
    SELECT tableoid AS class, oid, nspname, nspowner FROM pg_namespace WHERE nspname IN ('pgcrier', 'pgcrier_capture')
), object AS MATERIALIZED (
    SELECT class, oid, kind, capture, owner,
           CASE kind WHEN 'FUNCTION' THEN oid::regprocedure::text WHEN 'TYPE' THEN oid::regtype::text
                     WHEN 'STATISTICS' THEN format('pgcrier.%I', name) ELSE oid::regclass::text END AS sql
    FROM (SELECT CASE relkind WHEN 'c' THEN 'pg_type'::regclass::oid ELSE tableoid END, CASE relkind WHEN 'c' THEN reltype ELSE oid END,
                 CASE relkind WHEN 'c' THEN 'TYPE' WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, 'relation ', relname::text, relowner
          FROM pg_class WHERE relnamespace IN (SELECT oid FROM space) AND relkind IN ('r', 'v', 'c')
          UNION ALL SELECT tableoid, oid, 'FUNCTION', 'function ', proname, proowner
          FROM pg_proc WHERE pronamespace IN (SELECT oid FROM space)
          UNION ALL SELECT tableoid, oid, 'STATISTICS', 'statistics ', stxname, stxowner
          FROM pg_statistic_ext WHERE stxnamespace IN (SELECT oid FROM space)) AS o(class, oid, kind, prefix, name, owner),
         substring(name, '^(capture_[0-9a-f]{8,})(?:_|$)') capture
    WHERE coalesce(capture, prefix || name) IN (TABLE chosen) OR capture IS NOT NULL AND '*' IN (TABLE chosen)
), trigger AS MATERIALIZED (
    SELECT t.tableoid AS class, t.oid, tgname, tgrelid::regclass AS "table", proname = 'ring' AS is_doorbell
    FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgparentid = 0 AND starts_with(tgname, 'pgcrier_') AND pronamespace IN (SELECT oid FROM space)
      AND CASE proname WHEN 'ring' THEN tgrelid::regclass::text IN (TABLE chosen) OR '*' IN (TABLE chosen)
                       ELSE p.oid IN (SELECT oid FROM object WHERE capture IS NOT NULL AND kind = 'FUNCTION') END
)
