CREATE OR REPLACE FUNCTION pgcrier.make_claim(target regclass, me text, my_epoch bigint, claim bigint,
                                              ids bigint[], event_ids uuid[], wal bigint, may_wait boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
    -- Claims rows that have been read. They have event ids if they are to be delivered exactly once.
    -- "wal" is pgcrier.wal_position() after their snapshot was taken. If that much is flushed, the
    -- claim commits asynchronously, and the result is true. Otherwise its durable commit makes the
    -- rows durable too, or without "may_wait" it is not made.
DECLARE
    hasty boolean := false;
BEGIN
    IF wal IS NOT NULL THEN
        hasty := pg_current_wal_flush_lsn() - '0/0' >= wal;
    END IF;
    IF hasty THEN
        hasty := set_config('synchronous_commit', 'off', true) = 'off';
    ELSIF NOT may_wait THEN
        RETURN false;
    END IF;
    PERFORM pgcrier.fence(target, me, my_epoch);
    INSERT INTO pgcrier.claim (id, outbox, epoch, ids, event_ids) VALUES (claim, target, my_epoch, ids, event_ids);
    RETURN hasty;
END $$;
