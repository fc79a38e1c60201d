CREATE OR REPLACE FUNCTION pgcrier.ring() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- The doorbell. Its trigger fires while somebody holds the outbox's advisory lock, as its owner
    -- does when it sleeps. It runs as the writer, who need not have any right in this schema.
DECLARE
    outbox oid := CASE TG_LEVEL WHEN 'ROW' THEN pg_partition_root(TG_RELID)::oid ELSE TG_RELID END;
BEGIN
    -- Any role can fill the notification queue, and a NOTIFY would then fail the writer's commit.
    IF pg_notification_queue_usage() >= 0.5 THEN
        RETURN NULL;
    END IF;
    -- Any role can also hold the lock, and a NOTIFY fails PREPARE TRANSACTION. Where that matters,
    -- only a holder that may act as a sidecar is answered.
    IF current_setting('max_prepared_transactions') <> '0' THEN
        PERFORM FROM pg_locks l, pg_stat_get_activity(l.pid) a, pg_roles r, pg_class c
        WHERE l.locktype = 'advisory' AND l.classid = 1885823858 AND l.objid = outbox
          AND l.objsubid = 2 AND l.mode = 'ExclusiveLock' AND l.granted
          AND c.relnamespace = to_regnamespace('pgcrier') AND c.relname = 'sidecar'
          AND pg_has_role(a.usesysid, r.oid, 'MEMBER') AND has_table_privilege(r.oid, c.oid, 'INSERT')
        LIMIT 1;
        IF NOT FOUND THEN
            RETURN NULL;
        END IF;
    END IF;
    PERFORM pg_notify('pgcrier', outbox::text);
    RETURN NULL;
END $$;
