CREATE OR REPLACE FUNCTION pgcrier.schedule_emit(job pgcrier.schedule, due timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
    -- Inserts a schedule's event. Where the layout has a place for it, it says which firing it is.
DECLARE
    layout text := coalesce((SELECT mapping ->> 'layout' FROM pgcrier.outbox WHERE outbox = job.outbox),
                            pgcrier.expand(job.outbox, '')); -- which says that it is no outbox
    own json := CASE layout
        WHEN 'entity' THEN json_build_object('entity_id', coalesce(job.event ->> 'entity_id', job.name),
            'change_type', coalesce(job.event ->> 'change_type', 'Created'), 'timestamp', due)
        WHEN 'events' THEN json_build_object('key', coalesce(job.event ->> 'key', job.name),
            'headers', coalesce((job.event -> 'headers')::jsonb, '{}') || jsonb_strip_nulls(jsonb_build_object(
                'schedule', job.name, 'tenant', nullif(job.tenant, ''), 'scheduled_for', to_char(due, 'YYYY-MM-DD"T"HH24:MI:SS"Z"'))))
        ELSE '{}' END;
BEGIN
    EXECUTE format('INSERT INTO %1$s (%2$s) SELECT %2$s FROM json_populate_record(json_populate_record(NULL::%1$s, $1), $2)', job.outbox,
        (SELECT string_agg(quote_ident(k), ', ') FROM (SELECT json_object_keys(job.event) UNION SELECT json_object_keys(own)) AS keys(k)))
    USING job.event, own;
END $$;
