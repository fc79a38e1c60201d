CREATE OR REPLACE FUNCTION pgcrier.notify(payload text) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Notifies the sidecars. Any role can fill the notification queue, which would fail this
    -- transaction. They poll long before that.
    SELECT pg_notify('pgcrier', payload) WHERE pg_notification_queue_usage() < 0.5;
$$;
