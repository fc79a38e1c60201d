CREATE OR REPLACE FUNCTION pgcrier.repair_compare() RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = on SET enable_sort = on
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on AS $$
    -- Compares each key's last event with the table, and returns the number of keys that differ.
    -- A key that changes meanwhile may be among them; its repair then only repeats its last event.
DECLARE
    job record;
    capture pgcrier.capture;
    layout jsonb;
    twice text;
    compare constant text := $sql$
        INSERT INTO pg_temp.repair_difference (change, entity_id, member, row_at)
        SELECT CASE WHEN r.row_at IS NULL THEN 'Deleted' WHEN r.twins > 1 THEN 'twice'
                    WHEN e.digest IS NULL THEN 'Created' ELSE 'Updated' END, entity_id, member, row_at
        FROM (SELECT *, count(*) OVER (PARTITION BY entity_id) AS twins
              FROM (SELECT (%s) COLLATE "C" AS entity_id, %s AS digest, r.tableoid AS member, r.ctid AS row_at
                    FROM %s OFFSET 0) r) r
        FULL JOIN (SELECT DISTINCT ON (entity_id) entity_id, digest
                   FROM (SELECT DISTINCT ON (entity_id, origin) * FROM pg_temp.repair_event
                         ORDER BY entity_id, origin, place DESC) e
                   ORDER BY entity_id, origin IS NULL DESC, sequence DESC) e USING (entity_id)
        WHERE (r.digest IS DISTINCT FROM e.digest OR r.twins > 1) AND (r.row_at IS NOT NULL OR $4)
        ORDER BY r.row_at IS NULL, member, row_at$sql$;
BEGIN
    SELECT * INTO STRICT job FROM pg_temp.repair;
    capture := pgcrier.capture_of(job.outbox);
    EXECUTE format('LOCK TABLE %s IN ACCESS SHARE MODE', capture.source);
    layout := pgcrier.capture_layout(capture.spec, capture.source);
    UPDATE pg_temp.repair SET files = pgcrier.repair_files(capture.source);
    ANALYZE pg_temp.repair_event;
    IF capture.spec ? 'copy' THEN
        EXECUTE format(compare, format('%s ->> ''id''', layout #>> '{values, headers}'), '0::int8', capture.source::text || ' r')
        USING job.names, job.has_text, layout, false;
    ELSE
        BEGIN
            EXECUTE format(compare, layout #>> '{values, entity_id}',
                           format('pgcrier.event_digest((%s)::text, CASE WHEN $2 THEN (%s)::text END, $1)',
                                  layout #>> '{values, state}', coalesce(layout #>> '{values, pgcrier_text}', 'NULL')),
                           capture.source::text || ' r')
            USING job.names, job.has_text, layout, true;
        EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error THEN
            -- Some row is too large for JSON, so each is encoded on its own.
            EXECUTE format(compare, 'e.entity_id', 'pgcrier.event_digest(e.state::text, CASE WHEN $2 THEN e.pgcrier_text::text END, $1)',
                           capture.source::text || ' r, pgcrier.capture_encode($3, r.*, NULL) e')
            USING job.names, job.has_text, layout, true;
        END;
    END IF;
    SELECT entity_id INTO twice FROM pg_temp.repair_difference WHERE change = 'twice' LIMIT 1;
    IF FOUND THEN
        RAISE EXCEPTION 'the key % is in more than one row of % and the tables that inherit from it', twice, capture.source
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN (SELECT count(*) FROM pg_temp.repair_difference);
END $$;
