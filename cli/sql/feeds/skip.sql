-- Skips offsets $5 to $6 of topic $3 and partition $4, if table $1 is of kind $2.
SELECT s.target::text AS "table", topic, partition, first_offset, last_offset, key, reason
FROM (SELECT target FROM pgcrier.feed WHERE target = to_regclass($1) AND mapping ->> 'kind' = $2::text LIMIT 1) f,
     pgcrier.feed_skip(f.target, $3::text, $4::int4, $5::int8, $6::int8) s
