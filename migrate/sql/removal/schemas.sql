-- Follows chosen.sql: the statements that drop pgcrier's schemas, once the captures are gone. None has
-- CASCADE. Dropping the first view takes the migration lock. A schema that was made for pgcrier by another
-- role is left empty.
SELECT string_agg(sql, E';\n' ORDER BY turn, sql) AS sql FROM (
    SELECT array_position('{VIEW, TRIGGER, FUNCTION, TABLE, TYPE}', kind), format(E'DROP %s\n    %s', kind, string_agg(sql, E',\n    ' ORDER BY sql))
    FROM object WHERE capture IS NULL GROUP BY kind
    UNION ALL
    SELECT 2, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger
    WHERE tgrelid IN (SELECT oid FROM object WHERE kind = 'TABLE') AND NOT tgisinternal
    UNION ALL
    SELECT 6, format('DROP SCHEMA %I', nspname) FROM space WHERE pg_has_role(nspowner, 'USAGE')) AS s(turn, sql)
