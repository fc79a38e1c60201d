-- The columns of the table named $1, each with the sequence that it draws from, if it has one.
SELECT a.attname AS name, format_type(a.atttypid, a.atttypmod) AS type,
       coalesce(nullif(t.typbasetype, 0), t.oid) AS base_type,
       a.attnotnull OR t.typnotnull AS not_null, a.attgenerated <> '' AS generated,
       a.attidentity = 'a' AS always_identity, pg_get_expr(d.adbin, d.adrelid) AS default_sql,
       s.seqrelid::regclass AS sequence,
       s.seqcache = 1 AND s.seqincrement > 0 AND NOT s.seqcycle AS sequence_in_order,
       has_sequence_privilege(s.seqrelid, 'SELECT, USAGE') AS sequence_readable
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
LEFT JOIN LATERAL (
    SELECT * FROM pg_sequence WHERE seqrelid = ANY (ARRAY(
        SELECT objid FROM pg_depend
        WHERE refclassid = 'pg_class'::regclass AND refobjid = a.attrelid
          AND refobjsubid = a.attnum AND classid = 'pg_class'::regclass AND deptype = 'i'
        UNION ALL
        SELECT refobjid FROM pg_depend
        WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
          AND refclassid = 'pg_class'::regclass))
    LIMIT 1) s ON true
WHERE a.attrelid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
