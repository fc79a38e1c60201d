-- Follows chosen.sql: a step for each chosen capture, once its triggers are gone. A view depends on a
-- function, so it goes first.
SELECT format('drop the functions of %s', capture) AS what, NULL AS "table",
       string_agg(format('DROP %s IF EXISTS %s', kind, sql), E';\n' ORDER BY kind DESC, sql) AS sql
FROM object WHERE capture IS NOT NULL GROUP BY capture ORDER BY capture
