-- Of the chosen rows with ids from $1[i] to $2[i]: how many there are, how many are scrubbed, and how
-- many of their keys have a newer delivered event that is not chosen.
WITH chosen AS MATERIALIZED (
  SELECT lane, count(*) AS count, count(*) FILTER (WHERE scrubbed) AS scrubbed, max(id) AS last
  FROM unnest($1::int8[], $2::int8[]) AS span(pgcrier_first, pgcrier_last), LATERAL (
    SELECT {id} AS id, {lane} AS lane, {scrubbed} AS scrubbed FROM {table}
    WHERE {pending} AND {id} BETWEEN pgcrier_first AND pgcrier_last OFFSET 0) r
  GROUP BY lane
), newest AS MATERIALIZED (
  SELECT {lane} AS lane, max({id}) AS last FROM {table}
  WHERE {delivered} AND {id} > (SELECT min(last) FROM chosen) GROUP BY 1
)
SELECT sum(count) AS rows, max(chosen.last) AS last, sum(scrubbed) AS scrubbed,
       count(*) FILTER (WHERE newest.last > chosen.last) AS outdated_keys
FROM chosen FULL JOIN newest USING (lane)
