-- Follows chosen.sql. "strangers" are the objects of others that depend on a chosen one, and "not_owned" is
-- a chosen one that the current role may not remove.
, doomed(class, oid) AS (
    SELECT class, oid FROM object UNION SELECT class, oid FROM trigger
    UNION SELECT class, oid FROM space WHERE '*' IN (TABLE chosen)
    UNION SELECT classid, objid FROM pg_depend JOIN doomed ON (refclassid, refobjid) = (class, oid) WHERE deptype <> 'n'
), stranger AS (
    SELECT DISTINCT regexp_replace(pg_describe_object(classid, objid, objsubid), '^rule _RETURN on ', '') AS name
    FROM pg_depend d JOIN doomed ON (refclassid, refobjid) = (class, oid)
    WHERE NOT EXISTS (SELECT FROM doomed WHERE (class, oid) = (d.classid, d.objid))
)
SELECT (SELECT string_agg(name, '; ') FROM (SELECT name FROM stranger ORDER BY 1 LIMIT 5) s) AS strangers,
       (SELECT count(*) FROM stranger) AS stranger_count,
       (SELECT format('%s belongs to role %s', name, owner::regrole) FROM (
            SELECT sql, owner FROM object
            UNION ALL SELECT "table"::text, relowner FROM trigger JOIN pg_class c ON c.oid = "table") AS o(name, owner)
        WHERE NOT pg_has_role(owner, 'USAGE') LIMIT 1) AS not_owned
