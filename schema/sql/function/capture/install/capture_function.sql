CREATE OR REPLACE FUNCTION pgcrier.capture_settings_sql(types oid[], has_filter boolean) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SET clauses for the settings that could change how values of these types are written. Each one
    -- costs every write a little, so those that cannot matter are left out. Any could matter to a filter.
    SELECT string_agg(format(E'\nSET %s = %L', setting, value), '' ORDER BY setting)
    FROM (VALUES ('TimeZone', 'UTC', '{timestamptz, timestamp, date}'::name[]), ('DateStyle', 'ISO', '{timestamptz, timestamp, date}'),
                 ('IntervalStyle', 'postgres', '{interval}'), ('extra_float_digits', '1', '{float4, float8}'),
                 ('bytea_output', 'hex', '{bytea}'), ('array_nulls', 'on', '{}'), ('standard_conforming_strings', 'on', NULL))
         AS s(setting, value, affected)
    WHERE has_filter OR affected IS NOT NULL AND EXISTS (
        SELECT FROM pgcrier.types_within(types) t
        WHERE CASE WHEN typnamespace <> 'pg_catalog'::regnamespace THEN typtype = 'b'
                   ELSE typname = ANY (affected) OR typtype = 'b' AND typcategory <> 'A' AND typname <> ALL (
                       '{bool, int2, int4, int8, numeric, text, varchar, bpchar, uuid, json, jsonb, inet, cidr, time,
                         timetz, timestamptz, timestamp, date, interval, float4, float8, bytea}') END)
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_assignments_sql(spec jsonb, layout jsonb) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The statements that fill "event" from the rows r and "before".
    WITH assignment AS (
        SELECT is_old, format('event.%s := %s;', name, CASE
                   WHEN layout -> 'whole' IS DISTINCT FROM 'true' OR spec -> 'inherited' = 'true' THEN value
                   WHEN name = 'state' THEN 'to_json(r)' WHEN name = 'old_state' THEN 'to_json(before)' ELSE value END) AS line
        FROM (VALUES (false, layout -> 'values' || jsonb_build_object('pgcrier_shape', spec -> 'shape', 'passes', layout -> 'passes')),
                     (true, layout -> 'old_values' || jsonb_build_object('passed', layout -> 'passed'))) AS part(is_old, members),
             jsonb_each_text(members) AS v(name, value)
        WHERE value IS NOT NULL)
    SELECT concat(string_agg(line, E'\n            ' ORDER BY line) FILTER (WHERE NOT is_old),
                  E'\n            IF ' || CASE WHEN spec ? 'envelope' THEN 'num_nulls(before) = 0' ELSE 'change = ''Updated''' END
                  || E' THEN\n                ' || string_agg(line, E'\n                ' ORDER BY line) FILTER (WHERE is_old)
                  || E'\n            END IF;')
    FROM assignment
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_branches_sql(spec jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The parts of a capture's function that decide which events a change gives. What the settings do
    -- not use is left out.
    SELECT jsonb_build_object(
        'moves', format(CASE WHEN spec ? 'envelope' THEN 'change = ''Updated'' AND (%s)' ELSE '%s' END, concat_ws(' OR ',
            rekeyed, CASE WHEN spec ? 'route' THEN 'event.pgcrier_route <> event.old_route' END,
            CASE WHEN spec ? 'filter' THEN 'event.passes <> event.passed' END)),
        -- An envelope names the other id of a row whose key has changed, unless that is filtered out.
        -- Under inheritance, a Deleted that is given its own row looks for no survivor.
        'other_r', format(CASE WHEN spec -> 'inherited' = 'true' AND spec ?| '{filter, route}' THEN 'CASE WHEN %2$s THEN %1$s ELSE r END' ELSE '%s' END,
                          CASE WHEN spec ? 'envelope' THEN format(other, 'r') ELSE 'NULL' END, rekeyed),
        'other_before', CASE WHEN spec ? 'envelope' THEN format(other, 'before') ELSE 'NULL' END,
        'skips', E'ELSIF ' || nullif(concat_ws(' OR ', CASE WHEN spec ? 'filter' THEN 'event.passes IS NOT TRUE' END,
            CASE WHEN spec ? 'skip_unchanged' THEN 'change = ''Updated'' AND event.state::text = event.old_state::text COLLATE "C"'
                || E'\n        AND event.pgcrier_text::text IS NOT DISTINCT FROM event.old_text::text COLLATE "C"' END), '')
            || E' THEN\n        RETURN false;\n    ')
    FROM concat('event.entity_id <> event.old_id COLLATE "C"') rekeyed,
         concat('CASE WHEN ', rekeyed, CASE WHEN spec ? 'filter' THEN ' AND event.passes AND event.passed' END, ' THEN %s END') other
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_function_sql(spec jsonb, source regclass, outbox regclass, layout jsonb)
RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $write$
    -- The statement that creates a capture's function. Its triggers call it from their WHEN clauses,
    -- because those are evaluated at each change. A trigger's own function runs after the statement,
    -- when other triggers may have changed the row again.
DECLARE
    relations regclass[] := pgcrier.capture_relations(spec, source);
    inserted jsonb := pgcrier.capture_inserted(spec);
    parts jsonb;
BEGIN
    parts := pgcrier.capture_branches_sql(spec) || jsonb_build_object(
        'name', spec ->> 'name', 'outbox', outbox::text, 'outbox_name', quote_literal(outbox), 'source_name', quote_literal(source),
        'sequence_name', quote_nullable(pgcrier.outbox_sequence(outbox)),
        'spec', quote_literal(spec - 'settings' - 'stamp'), 'hash', pgcrier.capture_catalog_hash(relations),
        'options', CASE WHEN spec ? 'filter' THEN E'#variable_conflict use_column\n' END,
        'relations', (SELECT string_agg(format('%L::regclass', CASE relkind WHEN 'c' THEN oid::text ELSE relation::text END),
                                        ', ' ORDER BY place)
                      FROM unnest(relations) WITH ORDINALITY AS r(relation, place) JOIN pg_class ON oid = relation),
        'row_types', (SELECT string_agg(format('%L::regtype', oid::regclass), ', ') FROM pgcrier.members(source)
                      WHERE oid = source OR NOT relispartition),
        'changes', CASE WHEN spec -> 'inherited' = 'true' THEN 'IN (''Created'', ''Updated'')' ELSE '<> ''Truncated''' END,
        'assignments', pgcrier.capture_assignments_sql(spec, layout),
        'partitions', CASE WHEN NOT spec ? 'copy' AND (SELECT relkind = 'p' FROM pg_class WHERE oid = source) THEN format(
            E'IF partition <> ALL (%L::oid[]) THEN\n        PERFORM pgcrier.capture_new_partition(%L, partition);\n    END IF;\n    ',
            ARRAY(SELECT oid FROM pgcrier.members(source) ORDER BY oid), spec ->> 'name') END,
        'insert', (SELECT format(E'INSERT INTO pgcrier_capture.%I (%s)\n        VALUES (%s)', spec ->> 'name',
                                 string_agg(quote_ident(key), ', '), string_agg(value, ', '))
                   FROM jsonb_each_text(inserted) WHERE value IS NOT NULL));

    RETURN format($sql$
CREATE OR REPLACE FUNCTION pgcrier_capture.%I(change text, r anyelement, before anyelement, partition oid, view regclass)
RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp %s AS %L$sql$,
        spec ->> 'name', pgcrier.capture_settings_sql(ARRAY(
            SELECT type FROM pgcrier.capture_columns_now(spec, source) WHERE published), spec ? 'filter'),
        pgcrier.fill($body$
{options}DECLARE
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
    ELSIF {moves} THEN
        RETURN pgcrier_capture.{name}('Deleted', before, {other_r}, partition, view)
            OR pgcrier_capture.{name}('Created', r, {other_before}, partition, view);
    {skips}ELSIF hazard IS NULL THEN
        {insert};
        RETURN false;
    END IF;
    BEGIN
        {insert};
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
