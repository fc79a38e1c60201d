-- Saves schedule $1 of tenant $2, with cron $3 in zone $10 or time $4, on outbox $5. The event is $6, or
-- is made of topic $7, key $8 and payload $9: for an entity outbox, its id and an object of its state.
SELECT $1::text AS name, pgcrier.schedule_add($1, $3::text, outbox, coalesce($6::text::json, (
    SELECT coalesce(json_object_agg(name, value), '{}') FROM (
        SELECT 'topic', to_json($7::text)
        UNION ALL SELECT CASE WHEN entity THEN 'entity_id' ELSE 'key' END, to_json($8::text)
        UNION ALL SELECT 'payload', CASE WHEN type IN ('json', 'jsonb') THEN $9::text::json
            WHEN type = 'bytea' THEN to_json(convert_to($9, 'UTF8')) ELSE to_json($9) END WHERE NOT entity
        UNION ALL SELECT 'state_' || key, value FROM json_each(CASE WHEN entity THEN $9::json END)
    ) AS given(name, value) WHERE value IS NOT NULL)), $2::text, $4::timestamptz, $10::text) AS next_at
FROM (SELECT outbox, mapping ->> 'layout' = 'entity' AS entity,
             (SELECT format_type(atttypid, NULL) FROM pg_attribute
                 WHERE attrelid = outbox AND attname = 'payload') AS type
      FROM pgcrier.outbox WHERE outbox = $5::text::regclass) o
