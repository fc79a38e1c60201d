CREATE OR REPLACE FUNCTION pgcrier.acquire(target regclass, me text, is_watched boolean,
                                           lease_ms bigint, lasting boolean, scrubs boolean,
                                           shared_in_epoch bigint)
RETURNS TABLE (epoch bigint, identity uuid, deaths integer, suspect_through bigint, culprit bigint)
LANGUAGE plpgsql AS $$
    -- Takes a vacant lease under a new epoch, and releases the at-least-once claims of earlier
    -- epochs. Returns no row if the lease is taken.
    --
    -- It also counts the owners in a row that died with the same rows claimed. The caller narrows
    -- its batches as the count rises, until one row is left: the culprit.
DECLARE
    old pgcrier.lease;
    lethal record;
    here text;
BEGIN
    IF NOT lasting AND (SELECT reached_kafka FROM pgcrier.outbox WHERE outbox = target) THEN
        RAISE EXCEPTION 'it has been published to Kafka or another sink, which would miss the rows sent to stdout'
            USING ERRCODE = 'CR006', HINT = 'use a table of its own';
    END IF;
    SELECT * INTO STRICT old FROM pgcrier.lease WHERE outbox = target;
    IF NOT pgcrier.is_vacant(old.owner, old.watched, old.expires_at, me) THEN
        RETURN;
    END IF;
    IF old.owner <> me THEN
        -- Frozen or cut off: its sessions may hold the doorbell, or be half-way through a claim.
        BEGIN
            PERFORM pg_terminate_backend(pid) FROM pgcrier.sessions(old.owner) pid;
        EXCEPTION WHEN insufficient_privilege THEN
            NULL; -- another role's; the server's own timeouts end them
        END;
    END IF;

    -- Waits for claims that are being made, so the statements below see them all.
    SELECT * INTO STRICT old FROM pgcrier.lease WHERE outbox = target FOR UPDATE;
    IF NOT pgcrier.is_vacant(old.owner, old.watched, old.expires_at, me) THEN
        RETURN;
    END IF;

    SELECT min(ids[1]) AS first, max(ids[cardinality(ids)]) AS last INTO lethal
    FROM pgcrier.claim c WHERE c.outbox = target AND c.epoch = old.epoch AND NOT survived;
    IF old.owner IS DISTINCT FROM me THEN
        IF old.owner IS NULL OR lethal.first IS NULL THEN
            old.deaths := '{}';
        ELSIF lethal.first <= old.suspect_through THEN
            old.deaths := old.deaths || old.owner;
        ELSE
            old.deaths := ARRAY[old.owner];
        END IF;
        old.suspect_through := lethal.last;
    END IF;
    IF cardinality(old.deaths) >= 4 AND lethal.first = lethal.last THEN
        culprit := lethal.first;
        old.deaths := '{}';
    END IF;

    UPDATE pgcrier.lease l
    SET owner = me, epoch = l.epoch + 1, watched = is_watched, deaths = old.deaths,
        suspect_through = old.suspect_through, duration = lease_ms * interval '1ms',
        expires_at = clock_timestamp() + lease_ms * interval '1ms', home = DEFAULT,
        trouble = CASE WHEN old.owner = me THEN trouble END,
        unproved_since = coalesce(unproved_since, now())
    WHERE outbox = target
    RETURNING l.epoch, cardinality(l.deaths), l.suspect_through, l.home, l.identity
    INTO epoch, deaths, suspect_through, here, identity;
    -- Two databases with one identity would fence each other at the sink. A physical copy has the
    -- same home, and shows itself by writing markers while the lease here does not change hands.
    IF shared_in_epoch > 0 AND shared_in_epoch = old.epoch OR here <> old.home THEN
        identity := gen_random_uuid();
        UPDATE pgcrier.lease SET identity = acquire.identity WHERE outbox = target;
    END IF;
    INSERT INTO pgcrier.incarnation VALUES (target, acquire.epoch)
    ON CONFLICT (outbox) DO UPDATE SET epoch = excluded.epoch;
    DELETE FROM pgcrier.claim WHERE outbox = target AND event_ids IS NULL;
    UPDATE pgcrier.outbox SET reached_kafka = reached_kafka OR lasting, scrubbed = scrubbed OR scrubs
    WHERE outbox = target AND (reached_kafka < lasting OR scrubbed < scrubs);
    SELECT coalesce(acquire.identity, o.identity) INTO identity FROM pgcrier.outbox o WHERE outbox = target;
    RETURN NEXT;
END $$;
