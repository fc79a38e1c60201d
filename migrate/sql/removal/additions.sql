-- A step for each table that pgcrier has made or changed. Table $1[i] runs the check $2[i] while it is locked.
-- A table or a column stays if the application may be using it, or if anything of the user's depends on it.
WITH added AS MATERIALIZED (
    SELECT relation, kind, detail, reloptions, pgcrier.is_unused(relation) AS is_unused,
           bool_or(kind = 'table') OVER (PARTITION BY relation) AS is_made
    FROM (SELECT relation, kind, detail FROM pgcrier.added WHERE relation::text = called AND detail <> 'pgcrier_position'
          UNION ALL SELECT attrelid, 'position', attname FROM pg_attribute WHERE attname = 'pgcrier_position' AND attinhcount = 0
            AND attrelid IN (SELECT outbox FROM pgcrier.outbox UNION SELECT outbox FROM pgcrier.pruned)) a
    JOIN pg_class c ON c.oid = relation WHERE pg_has_role(relowner, 'USAGE')
), free_column AS (
    SELECT added.* FROM added JOIN pg_attribute ON (attrelid, attname::text) = (relation, detail)
    WHERE (kind = 'position' OR kind = 'column' AND is_unused) AND NOT EXISTS (
        SELECT FROM pg_depend WHERE (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum) AND deptype <> 'i'
        AND CASE classid WHEN 'pg_attrdef'::regclass THEN deptype = 'n'
                         WHEN 'pg_class'::regclass THEN (SELECT relname !~ '^pgcrier_' FROM pg_class WHERE oid = objid)
                         WHEN 'pg_constraint'::regclass THEN (SELECT contype <> 'n' FROM pg_constraint WHERE oid = objid)
                         ELSE true END OFFSET 0)
), change(relation, is_made, turn, sql) AS (
    SELECT relation, is_made, 1, format(E'IF pgcrier.is_unused(%L) THEN\n    BEGIN DROP TABLE %1$s; EXCEPTION WHEN dependent_objects_still_exist THEN NULL; END;\nEND IF', relation)
    FROM added WHERE kind = 'table' AND is_unused
      AND relation NOT IN (SELECT tgrelid FROM pg_trigger WHERE NOT starts_with(tgname, 'pgcrier_'))
    UNION ALL
    SELECT relation, is_made, 2, format('ALTER TABLE %s RESET (%s)', relation, string_agg(quote_ident(split_part(detail, '=', 1)), ', '))
    FROM added WHERE kind = 'option' AND NOT is_made AND detail = ANY (reloptions) GROUP BY 1, 2
    UNION ALL
    SELECT relation, is_made, 3, format('ALTER TABLE %s ALTER entity_type SET DEFAULT %s', relation, detail)
    FROM added JOIN pg_attribute ON (attrelid, attname) = (relation, 'entity_type') WHERE kind = 'default' AND NOT is_made
    UNION ALL
    SELECT relation, is_made, 4, format(CASE kind WHEN 'column' THEN 'IF pgcrier.is_unused(%L) THEN ALTER TABLE %1$s DROP IF EXISTS %I; END IF'
                                        ELSE 'PERFORM pgcrier.prune_outbox(%L); ALTER TABLE %1$s DROP IF EXISTS %I' END, relation, detail)
    FROM free_column WHERE NOT is_made
)
SELECT format(CASE WHEN is_made THEN 'drop %s, which has never been used' ELSE 'undo the changes to %s' END, relation) AS what,
       relation AS "table", false AS is_concurrent,
       concat(CASE WHEN bool_or(turn IN (1, 4)) THEN format(E'LOCK TABLE ONLY %s;\n', relation) || coalesce(min(guard) || E'\n', '') END,
              string_agg(sql, E';\n' ORDER BY turn, sql)) AS sql
FROM change LEFT JOIN unnest($1::text[], $2::text[]) AS g(name, guard) ON name = relation::text
GROUP BY relation, is_made ORDER BY relation::text
