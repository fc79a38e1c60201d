CREATE OR REPLACE FUNCTION pgcrier.repair_row_route_sql(capture pgcrier.capture, entity_type text, entity_id text, route text)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the route that an event with this entity_id and pgcrier_route, both SQL, would have.
DECLARE
    part text[] := parse_ident(capture.spec ->> 'table');
BEGIN
    IF NOT capture.spec ? 'routes' THEN
        RETURN '''''::text';
    END IF;
    RETURN format('(SELECT %s FROM (SELECT %s AS entity_id, %s AS pgcrier_route, %L::text AS entity_type, %L::text AS pgcrier_schema, '
                  '%L::text AS pgcrier_table, NULL::json AS state OFFSET 0) o)',
                  pgcrier.expand(capture.outbox, pgcrier.repair_route_sql(capture.spec, '{topic}', '{key}')),
                  entity_id, route, entity_type, part[1], part[2]);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_compare(name text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = on SET enable_sort = on
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on AS $$
    -- Compares each key's last event with a captured table, and returns the number of keys that differ.
    -- A key that changes meanwhile may be among them; its repair then only repeats its last event.
    -- A key also differs if its last event is not the one with the highest sequence, as after a restore, since
    -- consumers may then go by either. That holds only where a new event would get a higher one still.
DECLARE
    task record;
    capture pgcrier.capture := pgcrier.capture_of(name);
    layout jsonb;
    twice text;
    drawn constant bigint := pg_sequence_last_value(pg_get_serial_sequence(capture.outbox::text, 'id'));
    compare constant text := $sql$
        INSERT INTO pg_temp.repair_difference (change, entity_id, route, member, row_at)
        SELECT CASE WHEN r.row_at IS NULL THEN 'Deleted' WHEN r.twins > 1 THEN 'twice'
                    WHEN e.digest IS NULL THEN 'Created' ELSE 'Updated' END, entity_id, route, member, row_at
        FROM (SELECT *, count(*) OVER (PARTITION BY entity_id) AS twins
              FROM (SELECT (%s) COLLATE "C" AS entity_id, (%s) COLLATE "C" AS route, %s AS digest, r.tableoid AS member, r.ctid AS row_at
                    FROM %s OFFSET 0) r) r
        FULL JOIN (SELECT DISTINCT ON (entity_id, route) entity_id, route,
                          CASE WHEN sequence < highest AND highest <= $6 THEN ~coalesce(digest, 0) ELSE digest END AS digest
                   FROM (SELECT DISTINCT ON (entity_id, route, origin) *, max(sequence) OVER (PARTITION BY entity_id, route) AS highest
                         FROM pg_temp.repair_event WHERE job = $5
                         ORDER BY entity_id, route, origin, place DESC) e
                   ORDER BY entity_id, route, origin IS NULL DESC, sequence DESC) e USING (entity_id, route)
        WHERE (r.digest IS DISTINCT FROM e.digest OR r.twins > 1) AND (r.row_at IS NOT NULL OR $4)
        ORDER BY r.row_at IS NULL, member, row_at$sql$;
BEGIN
    EXECUTE format('LOCK TABLE %s IN ACCESS SHARE MODE', capture.source);
    layout := pgcrier.capture_layout(capture.spec, capture.source);
    UPDATE pg_temp.repair r SET files = pgcrier.repair_files(capture.source) WHERE r.capture = $1 RETURNING * INTO STRICT task;
    IF (SELECT reltuples < 0 FROM pg_class WHERE oid = 'pg_temp.repair_event'::regclass) THEN
        ANALYZE pg_temp.repair_event;
    END IF;
    TRUNCATE pg_temp.repair_difference;
    IF capture.spec ? 'copy' THEN
        EXECUTE format(compare, format('%s ->> ''id''', layout #>> '{values, headers}'), '''''::text', '0::int8', capture.source::text || ' r')
        USING task.names, task.has_text, layout, false, task.job, NULL::bigint;
    ELSE
        BEGIN
            EXECUTE format(compare, layout #>> '{values, entity_id}',
                           pgcrier.repair_row_route_sql(capture, task.entity_type, layout #>> '{values, entity_id}', layout #>> '{values, pgcrier_route}'),
                           pgcrier.repair_digest_sql(task.is_typed, layout #>> '{values, state}', layout #>> '{values, pgcrier_text}'),
                           format('%s r WHERE %s', capture.source, coalesce(layout ->> 'passes', 'true')))
            USING task.names, task.has_text, layout, true, task.job, drawn;
        EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error OR data_exception THEN
            -- Some row is too large for JSON, or makes entity.where raise an error, so each is encoded on its own.
            EXECUTE format(compare, 'e.entity_id', pgcrier.repair_row_route_sql(capture, task.entity_type, 'e.entity_id', 'e.pgcrier_route'),
                           pgcrier.repair_digest_sql(task.is_typed, 'e.state', 'e.pgcrier_text'),
                           capture.source::text || ' r, pgcrier.capture_encode($3, r.*, NULL) e WHERE e.passes IS NOT FALSE')
            USING task.names, task.has_text, layout, true, task.job, drawn;
        END;
    END IF;
    SELECT entity_id INTO twice FROM pg_temp.repair_difference WHERE change = 'twice' LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'the key % is in more than one row of % and the tables that inherit from it', twice, capture.source
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    -- A row on a wrong route is created again when it is deleted from there.
    IF capture.spec ? 'routes' THEN
        ANALYZE pg_temp.repair_difference;
        DELETE FROM pg_temp.repair_difference WHERE change <> 'Deleted'
            AND entity_id IN (SELECT entity_id FROM pg_temp.repair_difference WHERE change = 'Deleted');
    END IF;
    RETURN (SELECT count(*) FROM pg_temp.repair_difference);
END $$;
