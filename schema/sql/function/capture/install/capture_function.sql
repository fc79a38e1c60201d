CREATE OR REPLACE FUNCTION pgcrier.capture_settings_sql(types oid[]) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SET clauses for the settings that could change how values of these types are written. Each one
    -- costs every write a little, so those that cannot matter are left out.
    SELECT string_agg(format(E'\nSET %s = %L', setting, value), '' ORDER BY setting)
    FROM (VALUES ('TimeZone', 'UTC', '{timestamptz, timestamp, date}'::name[]), ('DateStyle', 'ISO', '{timestamptz, timestamp, date}'),
                 ('IntervalStyle', 'postgres', '{interval}'), ('extra_float_digits', '1', '{float4, float8}'),
                 ('bytea_output', 'hex', '{bytea}'), ('array_nulls', 'on', '{}')) AS s(setting, value, affected)
    WHERE EXISTS (
        SELECT FROM pgcrier.types_within(types) t
        WHERE CASE WHEN typnamespace <> 'pg_catalog'::regnamespace THEN typtype = 'b'
                   ELSE typname = ANY (affected) OR typtype = 'b' AND typcategory <> 'A' AND typname <> ALL (
                       '{bool, int2, int4, int8, numeric, text, varchar, bpchar, uuid, json, jsonb, inet, cidr, time,
                         timetz, timestamptz, timestamp, date, interval, float4, float8, bytea}') END)
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_function_sql(spec jsonb, source regclass, outbox regclass, layout jsonb)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $write$
    -- The statement that creates a capture's function. Its triggers call it from their WHEN clauses,
    -- because those are evaluated at each change. A trigger's own function runs after the statement,
    -- when other triggers may have changed the row again.
DECLARE
    entities boolean := NOT spec ? 'copy';
    inherited boolean := spec -> 'inherited';
    relations regclass[] := pgcrier.capture_relations(spec, source);
    whole boolean := layout -> 'whole' = 'true' AND NOT inherited;
    columns text[] := CASE WHEN entities
        THEN '{entity_id, change_type, state, pgcrier_text, pgcrier_types, pgcrier_shape}'::text[]
             || CASE WHEN (spec -> 'old_state')::boolean THEN '{old_state}'::text[] END
        ELSE '{topic, key, payload, headers, created_at}' END;
    parts jsonb;
BEGIN
    parts := jsonb_build_object(
        'name', spec ->> 'name', 'outbox', outbox::text, 'outbox_name', quote_literal(outbox), 'source_name', quote_literal(source),
        'sequence_name', quote_nullable(pgcrier.outbox_sequence(outbox)),
        'spec', quote_literal(spec - 'settings' - 'stamp'), 'hash', pgcrier.capture_catalog_hash(relations),
        'relations', (SELECT string_agg(format('%L::regclass', CASE relkind WHEN 'c' THEN oid::text ELSE relation::text END),
                                        ', ' ORDER BY place)
                      FROM unnest(relations) WITH ORDINALITY AS r(relation, place) JOIN pg_class ON oid = relation),
        'row_types', (SELECT string_agg(format('%L::regtype', oid::regclass), ', ') FROM pgcrier.members(source)
                      WHERE oid = source OR NOT relispartition),
        'changes', CASE WHEN inherited THEN 'IN (''Created'', ''Updated'')' ELSE '<> ''Truncated''' END,
        'assignments', (SELECT string_agg(format('event.%s := %s;', name,
                                                 CASE WHEN whole AND name = 'state' THEN 'to_json(r)' ELSE value END),
                                          E'\n            ' ORDER BY name)
                        FROM jsonb_each_text(layout -> 'values' || jsonb_strip_nulls(jsonb_build_object(
                            'pgcrier_shape', pgcrier.shape_id(layout ->> 'types')))) AS v(name, value))
            || coalesce(E'\n            IF change = ''Updated'' THEN' || (
                SELECT string_agg(format(E'\n                event.%s := %s;', name,
                                         CASE WHEN whole AND name = 'old_state' THEN 'to_json(before)' ELSE value END), '' ORDER BY name)
                FROM jsonb_each_text(layout -> 'old_values') AS v(name, value)) || E'\n            END IF;', ''),
        'partitions', CASE WHEN entities AND (SELECT relkind = 'p' FROM pg_class WHERE oid = source) THEN format(
            E'IF partition <> ALL (%L::oid[]) THEN\n        PERFORM pgcrier.capture_new_partition(%L, partition);\n    END IF;\n    ',
            ARRAY(SELECT oid FROM pgcrier.members(source) ORDER BY oid), spec ->> 'name') ELSE '' END,
        'insert', format('INSERT INTO pgcrier_capture.%I (%s%s)', spec ->> 'name', array_to_string(columns, ', '),
                         CASE WHEN entities THEN ', "timestamp"' END),
        'values', format('VALUES (event.%s%s)', array_to_string(columns, ', event.'),
                         CASE WHEN entities THEN ', clock_timestamp()' END));

    RETURN format($sql$
CREATE OR REPLACE FUNCTION pgcrier_capture.%I(change text, r anyelement, before anyelement, partition oid, view regclass)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp %s AS %L$sql$,
        spec ->> 'name', pgcrier.capture_settings_sql(ARRAY(
            SELECT type FROM pgcrier.capture_columns_now(spec, source) WHERE published)),
        pgcrier.fill($body$
DECLARE
    event pgcrier.captured;
    hazard text := 'unknown';
    layout jsonb;
BEGIN
    -- Written by pgcrier: inserts the event for one changed row. The checks of the outbox and of the
    -- table are made when this is planned, not for each row.
    BEGIN
        LOCK TABLE ONLY {outbox} IN ROW EXCLUSIVE MODE;
        hazard := pgcrier.capture_planned_hazard('pgcrier_capture.{name}'::regclass, {outbox_name}::regclass,
                                                 {sequence_name}::regclass);
        IF pgcrier.capture_hash({relations}) = {hash}
            AND pg_typeof(r) IN ({row_types}) AND change {changes}
            AND pgcrier.capture_caller_is_plain({source_name}::regclass)
        THEN
            {assignments}
            event.change_type := CASE WHEN pgcrier.capture_fits(event.state, event.old_state, event.pgcrier_text) THEN change END;
        ELSE
            layout := pgcrier.capture_planned_layout({spec}, {relations});
        END IF;
    EXCEPTION WHEN OTHERS THEN
        NULL; -- The general way, below, deals with it.
    END;

    IF hazard IS NOT NULL THEN
        IF NOT pgcrier.capture_admits('{name}', hazard) THEN
            RETURN false;
        END IF;
    END IF;
    {partitions}IF event.change_type IS NULL THEN
        event := pgcrier.capture_event({spec}, layout, change, r, before);
    END IF;

    IF event.change_type IS NULL THEN
        RETURN false;
    ELSIF event.entity_id <> event.old_id COLLATE "C" THEN
        RETURN pgcrier_capture.{name}('Deleted', before, NULL, partition, view)
            OR pgcrier_capture.{name}('Created', r, NULL, partition, view);
    ELSIF hazard IS NULL THEN
        {insert}
        {values};
        RETURN false;
    END IF;
    BEGIN
        {insert}
        {values};
        IF NOT FOUND THEN
            PERFORM pgcrier.capture_gap('{name}', 'a trigger on the outbox dropped an event');
        END IF;
    EXCEPTION
        WHEN transaction_rollback OR lock_not_available THEN
            RAISE;
        WHEN OTHERS THEN
            PERFORM pgcrier.capture_gap('{name}', format('the outbox refused an event (SQLSTATE %s)', SQLSTATE));
    END;
    RETURN false;
END
$body$, parts));
END $write$;
