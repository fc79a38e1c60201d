CREATE OR REPLACE FUNCTION pgcrier.report(names text[], exact_up_to bigint)
RETURNS TABLE ("table" text, owner text, paused boolean, wake text, pending bigint,
               processing bigint, failed bigint, quarantined bigint, estimated boolean,
               oldest_pending_seconds float8, newest_id bigint, cause text, stalled_since timestamptz,
               condition text, capture text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The health of each named outbox, in that order. Once a second has gone by, locked tables are
    -- hardly waited for.
DECLARE
    name text;
    patient_until constant timestamptz := clock_timestamp() + interval '1s';
BEGIN
    FOREACH name IN ARRAY names LOOP
        RETURN QUERY SELECT * FROM pgcrier.health(name, exact_up_to,
                                                  CASE WHEN clock_timestamp() < patient_until THEN 250 ELSE 2 END);
    END LOOP;
END $$;
