CREATE OR REPLACE FUNCTION pgcrier.fence(target regclass, me text, my_epoch bigint) RETURNS void
LANGUAGE plpgsql AS $$
    -- Fails with SQLSTATE CR001 unless the caller holds the lease, and keeps a successor waiting
    -- until the caller's transaction ends. It does not hold up a renewal, which changes no key.
BEGIN
    PERFORM FROM pgcrier.lease l JOIN pgcrier.incarnation USING (outbox, epoch)
    WHERE outbox = target AND owner = me AND epoch = my_epoch FOR KEY SHARE OF l;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'the lease on % has been lost', target USING ERRCODE = 'CR001';
    END IF;
END $$;
