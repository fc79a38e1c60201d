-- The tables that outlive an uninstall, with the columns that pgcrier has added to them.
SELECT format('keeping %s%s', relation, ', with the added columns ' || string_agg(attname, ', ' ORDER BY attnum)) AS note
FROM (SELECT relation, CASE kind WHEN 'column' THEN detail END FROM pgcrier.added WHERE relation::text = called
      UNION SELECT outbox, NULL FROM pgcrier.outbox UNION SELECT outbox, NULL FROM pgcrier.pruned
      UNION SELECT target, NULL FROM pgcrier.feed) AS t(relation, name)
LEFT JOIN pg_attribute ON (attrelid, attname::text) = (relation, name)
WHERE relation IN (SELECT oid FROM pg_class) GROUP BY relation ORDER BY 1
