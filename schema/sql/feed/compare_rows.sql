-- Hashes of the rows of {table}, by their columns $1: for each of 4096 buckets, or if $2 names some,
-- for each row in those.
SELECT CASE WHEN $2::int8[] IS NULL THEN bucket::text ELSE id END COLLATE "C" AS name, count(*) AS rows,
       bit_xor(hashtextextended(id || jsonb_strip_nulls(state - ARRAY(
           SELECT attname::text FROM pg_attribute
               WHERE attrelid = $3::text::regclass AND attname <> ALL ($1::text[])))::text, 0)) AS hash
FROM (SELECT {id} AS id, hashtextextended({id}, 0) & 4095 AS bucket, to_jsonb(r.*) AS state FROM {table} r) x
WHERE $2 IS NULL OR bucket = ANY ($2) GROUP BY 1
ORDER BY convert_to(CASE WHEN $2 IS NULL THEN min(bucket)::text ELSE min(id) END, 'UTF8')
