-- Retries the rows $2 of the outboxes $1, or with $3 discards them, and with $4 scrubs them too.
SELECT t AS "table", id,
       CASE WHEN NOT found THEN 'not failed or quarantined' WHEN $3::bool THEN 'discarded'
            ELSE 'will be tried again' END AS outcome
FROM unnest($1::text[]) t, LATERAL (
    SELECT id, bool_or(found) AS found FROM (
        SELECT unnest($2::int8[]) AS id, false AS found
        UNION ALL SELECT pgcrier.retry(t::regclass, $2), true WHERE NOT $3
        UNION ALL SELECT pgcrier.discard(t::regclass, $2, $4::bool), true WHERE $3) x
    GROUP BY id) r
ORDER BY 1, 2
