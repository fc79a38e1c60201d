-- Follows each read of the table named $1, whose sequence is $2, in the same transaction. It tells
-- the owner of epoch $3 whether what it assumed for that read still holds. "files" changes when the
-- table is truncated or the sequence is altered. $4 asks for the WAL's position.
--
-- Nothing but a claim makes a read commit asynchronously, so that setting shows whether it has one.
SELECT o.revision, o.paused_at IS NOT NULL AS paused, o.outbox::oid AS oid, pgcrier.table_hash(o.outbox) AS columns,
       coalesce(pg_relation_filenode(o.outbox), 1)::int8
           # (coalesce(pg_relation_filenode(to_regclass($2::text)), 0)::int8 << 31) AS files,
       (SELECT epoch = $3::int8 FROM pgcrier.incarnation WHERE outbox = o.outbox) AS held,
       (SELECT true FROM pgcrier.failure WHERE outbox = o.outbox ORDER BY row_id LIMIT 1) AS failures,
       (SELECT ceil(1000 * date_part('epoch', try_at - now()))::int8 FROM pgcrier.schedule
        WHERE outbox = o.outbox AND try_at IS NOT NULL ORDER BY try_at LIMIT 1) AS schedule_in,
       (1000000 * date_part('epoch', clock_timestamp()))::int8 AS clock,
       current_setting('synchronous_commit') = 'off' AS claimed,
       CASE WHEN $4::bool AND current_setting('synchronous_commit') <> 'off' THEN pgcrier.wal_position() END AS wal
FROM pgcrier.outbox o WHERE o.outbox = $1::text::regclass
