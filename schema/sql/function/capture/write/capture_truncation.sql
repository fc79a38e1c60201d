CREATE OR REPLACE FUNCTION pgcrier.capture_truncation(spec jsonb, layout jsonb, member regclass) RETURNS void
LANGUAGE plpgsql AS $$
    -- Emits a Deleted event for each row of a table that is about to be truncated.
DECLARE
    shared boolean;
BEGIN
    IF NOT (spec -> 'truncate')::boolean OR pg_relation_size(member) = 0 THEN
        RETURN;
    ELSIF current_setting('transaction_isolation') = 'serializable' THEN
        -- Reading the rows could fail this transaction or another.
        PERFORM pgcrier.capture_gap(spec ->> 'name', format('%s was truncated under SERIALIZABLE, which gives no events', member));
        RETURN;
    END IF;
    PERFORM pgcrier.vet(CASE WHEN spec -> 'inherited' = 'true' THEN (layout ->> 'source')::oid ELSE member END, 'SCAN');
    IF spec -> 'inherited' = 'true' THEN
        EXECUTE format('SELECT EXISTS (SELECT %s FROM ONLY %s r INTERSECT SELECT %1$s FROM %3$s r WHERE r.tableoid <> $1)',
                       layout #>> '{values, entity_id}', member, (layout ->> 'source')::oid::regclass)
        INTO shared USING member;
    END IF;
    PERFORM pgcrier.capture_emit(spec, layout, 'Deleted', format('ONLY %s r WHERE true', member));
    IF shared THEN
        PERFORM pgcrier.capture_gap(spec ->> 'name', format('%s was truncated while a related table had the same keys', member));
    ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
        PERFORM pgcrier.capture_gap(spec ->> 'name', format('%s was truncated above READ COMMITTED, which may hide rows', member));
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_survivor(layout jsonb, deleted anyelement) RETURNS pgcrier.captured
LANGUAGE plpgsql AS $$
    -- No index keeps a key unique across inheritance, so a row can be copied to a related table before
    -- it is deleted. The key then lives on: this is its Updated event, or null.
DECLARE
    source regclass := (layout ->> 'source')::oid;
    event pgcrier.captured;
BEGIN
    PERFORM pgcrier.vet(source, 'SCAN');
    EXECUTE format('SELECT e.* FROM %s r, pgcrier.capture_encode($2, r.*, NULL) e WHERE %s AND e.passes IS NOT FALSE LIMIT 1', source,
        pgcrier.key_sql(layout -> 'key', '=', ARRAY(SELECT format('($1).%I', part ->> 'name')
                                                    FROM jsonb_array_elements(layout -> 'key') part)))
    INTO event USING deleted, layout;
    event.change_type := CASE WHEN event.entity_id IS NOT NULL THEN 'Updated' END;
    RETURN event;
END $$;
