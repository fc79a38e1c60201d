CREATE OR REPLACE FUNCTION pgcrier.schedule_emit(target regclass, jobs pgcrier.schedule[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET plan_cache_mode = force_generic_plan
SET jit = off AS $$
    -- Inserts the schedules' events, each as the firing of its next_at, and in that order. Where the
    -- layout has a place for it, an event says which firing it is.
DECLARE
    layout text := pgcrier.mapping_of(target) ->> 'layout';
    run record;
BEGIN
    PERFORM pgcrier.vet(target, 'INSERT');
    -- One INSERT for each run of events that name the same columns.
    FOR run IN
        WITH firing AS MATERIALIZED (
            SELECT next_at, event, CASE layout
                WHEN 'entity' THEN json_build_object('entity_id', coalesce(event ->> 'entity_id', name),
                    'change_type', coalesce(event ->> 'change_type', 'Created'), 'timestamp', next_at)
                WHEN 'events' THEN json_build_object('key', coalesce(event ->> 'key', name),
                    'headers', coalesce((event -> 'headers')::jsonb, '{}') || jsonb_strip_nulls(jsonb_build_object(
                        'schedule', name, 'tenant', nullif(tenant, ''),
                        'scheduled_for', to_char(next_at, 'YYYY-MM-DD"T"HH24:MI:SS"Z"'))))
                ELSE '{}' END AS own
            FROM unnest(jobs)
        ), numbered AS (
            SELECT event, own, columns, row_number() OVER (ORDER BY next_at, columns) AS n
            FROM firing, LATERAL (
                SELECT string_agg(quote_ident(k), ', ') COLLATE "C" AS columns
                FROM (SELECT json_object_keys(event) UNION SELECT json_object_keys(own)) AS keys(k)) named
        )
        SELECT columns, array_agg(event ORDER BY n) AS events, array_agg(own ORDER BY n) AS owns
        FROM (SELECT *, n - row_number() OVER (PARTITION BY columns ORDER BY n) AS others_before FROM numbered) e
        GROUP BY columns, others_before ORDER BY min(n)
    LOOP
        EXECUTE format($sql$
            INSERT INTO %1$s (%2$s) SELECT %2$s FROM (
                SELECT r.* FROM unnest($1, $2) AS e(event, own),
                     json_populate_record(json_populate_record(NULL::%1$s, e.event), e.own) r) x
        $sql$, target, run.columns) USING run.events, run.owns;
    END LOOP;
END $$;
