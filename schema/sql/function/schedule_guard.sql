CREATE OR REPLACE FUNCTION pgcrier.schedule_guard() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- A sidecar inserts a schedule's event with its own rights. So a role may save only an event that
    -- it could insert itself, and change only the schedules of outboxes that it may write to.
BEGIN
    IF NOT has_any_column_privilege(OLD.outbox, 'INSERT') THEN
        RAISE EXCEPTION 'permission denied for the schedules of %', OLD.outbox USING ERRCODE = 'insufficient_privilege';
    ELSIF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    PERFORM pgcrier.schedule_try(NEW);
    RETURN NEW;
END $$;
