-- The next chosen rows with ids from $1[1] to $2[1], without their payloads.
SELECT {id}::int8, {event_id}, {topic}, {key}, coalesce({published_at}, {created_at}), {tombstone}
FROM {table} WHERE {pending} AND {id} BETWEEN ($1::int8[])[1] AND ($2::int8[])[1]
ORDER BY {id} LIMIT 20000
