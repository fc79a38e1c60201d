-- Fails if a read would fail on pending row $1, whose values it fetches unless they have more than $2
-- bytes. It is much cheaper to plan than a read.
SELECT octet_length(convert_to(CASE WHEN {size} <= $2 THEN r::text ELSE '' END, 'UTF8')) / (event_id IS NOT NULL)::int
FROM (SELECT {event_id} AS event_id, {lane} AS lane {values} FROM {table} WHERE {id} = $1 AND {pending} OFFSET 0) r
