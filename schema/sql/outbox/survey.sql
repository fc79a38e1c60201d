-- Follows a read of the table named $1, whose sequence is $2, in the same transaction. It tells
-- owner $3 in epoch $4 whether what it assumed for that read still holds. "files" changes when the
-- table is truncated or the sequence is altered.
SELECT o.revision, o.paused_at IS NOT NULL AS paused, o.outbox::oid AS oid, pgcrier.table_hash(o.outbox) AS columns,
       coalesce(pg_relation_filenode(o.outbox), 1)::int8
           # (coalesce(pg_relation_filenode(to_regclass($2::text)), 0)::int8 << 31) AS files,
       EXISTS (SELECT FROM pgcrier.lease JOIN pgcrier.incarnation USING (outbox, epoch)
               WHERE outbox = o.outbox AND owner = $3::text AND epoch = $4::int8) AS held,
       EXISTS (SELECT FROM pg_trigger WHERE tgrelid = o.outbox AND tgname = 'pgcrier_doorbell'
               AND tgenabled IN ('O', 'A')) AS doorbell,
       pg_notification_queue_usage() > 0.25 AS queue_full,
       (SELECT min(row_id) FROM pgcrier.failure WHERE outbox = o.outbox) IS NOT NULL AS failures,
       EXISTS (SELECT FROM pgcrier.failure WHERE outbox = o.outbox AND delivered) AS unfinished,
       ceil(1000 * extract(epoch FROM (SELECT min(next_try_at) FROM pgcrier.failure
           WHERE outbox::int8 = o.outbox::int8 AND next_try_at > now()) - now()))::int8 AS retry_in,
       ceil(1000 * extract(epoch FROM (SELECT min(try_at) FROM pgcrier.schedule WHERE outbox = o.outbox)
                                      - now()))::int8 AS schedule_in,
       (1000000 * date_part('epoch', clock_timestamp()))::int8 AS clock
FROM pgcrier.outbox o WHERE o.outbox = $1::text::regclass
