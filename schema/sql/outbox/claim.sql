-- Claims the rows $5 of outbox $1, for owner $2 in epoch $3, as claim $4. $6 holds their event ids if
-- they are to be delivered exactly once. Its durable commit makes those rows durable too.
INSERT INTO pgcrier.claim (id, outbox, epoch, ids, event_ids)
SELECT $4::int8, $1::oid, $3::int8, $5::int8[], $6::uuid[] FROM pgcrier.fence($1::oid, $2::text, $3::int8)
