CREATE OR REPLACE FUNCTION pgcrier.prune_outbox(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Ends an outbox's registration, with its lease, failures and schedules. Its receipts, claims and
    -- discarded rows stay, and pgcrier.pruned keeps what they depend on.
DECLARE
    held pgcrier.lease;
BEGIN
    SELECT * INTO held FROM pgcrier.lease WHERE outbox = target FOR UPDATE;
    IF pgcrier.is_alive(held.owner, held.watched, held.expires_at) THEN
        RAISE EXCEPTION 'sidecar % has begun to publish %', held.owner, target USING ERRCODE = 'object_in_use';
    END IF;
    WITH ended AS (DELETE FROM pgcrier.outbox WHERE outbox = target RETURNING *)
    INSERT INTO pgcrier.pruned
    SELECT outbox, mapping ->> 'table', identity, made, reached_kafka, scrubbed, coalesce(held.epoch, 0), held.home, held.identity
    FROM ended ON CONFLICT DO NOTHING;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.unprune(target regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- For pgcrier.register(): puts back the registration of a pruned outbox, without its mapping. It also puts
    -- back those whose tables have been dropped, so that they are forgotten as any other is.
    WITH back AS (
        DELETE FROM pgcrier.pruned p WHERE outbox = target OR NOT EXISTS (SELECT FROM pg_class WHERE oid = p.outbox) RETURNING *
    ), registered AS (
        INSERT INTO pgcrier.outbox (outbox, identity, mapping, made, reached_kafka, scrubbed)
        SELECT outbox, identity, jsonb_build_object('table', called), made, reached_kafka, scrubbed FROM back ON CONFLICT DO NOTHING
    )
    INSERT INTO pgcrier.lease (outbox, epoch, home, identity) SELECT outbox, epoch, home, lease_identity FROM back
    ON CONFLICT DO NOTHING;
$$;
