-- Stores the causes $4 for the tables $1 with the sources $2 and the kinds $3, for the next $5 ms. A null
-- cause removes a fault. Those of sidecars that have ended go too.
WITH given AS (
    SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS g(name, source, kind, cause)
), removed AS (
    DELETE FROM pgcrier.fault
    WHERE (name, source) IN (SELECT name, source FROM given WHERE cause IS NULL)
       OR expires_at < now() AND (name, source) NOT IN (SELECT name, source FROM given)
)
INSERT INTO pgcrier.fault AS f (name, source, kind, cause, expires_at)
SELECT *, now() + $5::int8 * interval '1ms' FROM given WHERE cause IS NOT NULL ORDER BY name, source
ON CONFLICT (name, source) DO UPDATE
SET cause = excluded.cause, expires_at = excluded.expires_at,
    since = CASE WHEN f.expires_at < now() THEN now() ELSE f.since END
