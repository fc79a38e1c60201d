-- Follows chosen.sql: a step for each table with chosen triggers, since holding one table while waiting
-- for another could deadlock a writer. Table $2[i] runs the check $3[i] while it is locked.
SELECT format('remove %s from %s', CASE WHEN bool_and(is_doorbell) THEN 'the doorbell' ELSE 'the capture''s triggers' END, "table") AS what,
       "table", false AS is_concurrent, string_agg(format('DROP TRIGGER IF EXISTS %I ON %s;', tgname, "table"), E'\n' ORDER BY tgname)
                || coalesce(E'\n' || min(guard), '') AS sql
FROM trigger LEFT JOIN unnest($2::text[], $3::text[]) AS g(name, guard) ON name = "table"::text
GROUP BY "table" ORDER BY bool_and(is_doorbell), min(guard) IS NULL, "table"::text
