-- What a thorough survey of outbox $1 adds, for owner $2 in epoch $3.
SELECT EXISTS (SELECT FROM pgcrier.lease WHERE outbox = $1::oid AND owner = $2::text AND epoch = $3::int8) AS held,
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1::oid AND tgname = 'pgcrier_doorbell'
               AND tgenabled IN ('O', 'A')) AS doorbell,
       (SELECT 1 + inserted + removed FROM pgcrier.writes($1::oid)) AS writes,
       pg_notification_queue_usage() > 0.25 AS queue_full,
       EXISTS (SELECT FROM pgcrier.failure WHERE outbox = $1::oid AND delivered) AS unfinished,
       ceil(1000 * extract(epoch FROM (SELECT min(next_try_at) FROM pgcrier.failure
           WHERE outbox::int8 = $1::oid::int8 AND next_try_at > now()) - now()))::int8 AS retry_in
