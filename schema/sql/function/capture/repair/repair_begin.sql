CREATE OR REPLACE FUNCTION pgcrier.state_digest(state text, names jsonb, seed bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    -- A hash of a JSON object that ignores the order of its members, and those that are null. "names"
    -- renames some. An escape such as \u0000 is valid in json but cannot be read, so none is left.
    SELECT coalesce(pg_catalog.bit_xor(pg_catalog.hashtextextended(value::text,
                        pg_catalog.hashtextextended(coalesce(names ->> key, key), seed))), 0)
    FROM pg_catalog.json_each(pg_catalog.replace(state, E'\\u', E'\\tu')::json) WHERE value::text <> 'null'
$$;
CREATE OR REPLACE FUNCTION pgcrier.event_digest(state text, state_text text, names jsonb) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pgcrier.state_digest(state, names, 1)
        # CASE WHEN state_text IS NULL THEN 0 ELSE pgcrier.state_digest(state_text, names, 2) END;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_digest_sql(is_typed boolean, state text, state_text text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the digest of a state, given the names in $1 and has_text in $2. A typed record cannot be turned
    -- back into its state, so it has a hash of that in a header, whose digits are compared.
    SELECT format(CASE WHEN is_typed THEN 'hashtextextended(hashtextextended((%s)::text COLLATE "C", 0)::text, 0)'
                       ELSE 'pgcrier.event_digest((%s)::text, CASE WHEN $2 THEN (%s)::text END, $1)' END, state, coalesce(state_text, 'NULL'))
$$;
CREATE OR REPLACE FUNCTION pgcrier.repair_files(source regclass) RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A repair finds rows by their places in these files.
    SELECT ARRAY(SELECT relfilenode FROM pgcrier.members(source) ORDER BY oid)
$$;
CREATE OR REPLACE FUNCTION pgcrier.repair_route_sql(spec jsonb, topic text, key text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the route of an event with this topic and key: a JSON object of those that captured columns
    -- decide, as text. A row has to be on its route, and deleted from all others.
    SELECT CASE WHEN spec ? 'routes' THEN format('jsonb_strip_nulls(jsonb_build_object(''topic'', %s, ''key'', %s))::text',
        CASE WHEN spec -> 'routes' ? 'topic' THEN topic ELSE 'NULL' END, CASE WHEN spec -> 'routes' ? 'key' THEN key ELSE 'NULL' END)
        ELSE '''''::text' END
$$;
CREATE OR REPLACE FUNCTION pgcrier.repair_begin(outbox regclass, names jsonb, has_text boolean, is_typed boolean) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET client_min_messages = warning
SET enable_seqscan = on AS $$
    -- Starts to repair an outbox's topics, in temporary tables of this session, and returns the topics that
    -- it knows of. It is followed by pgcrier.repair_add() for their records, and for each capture in table
    -- "repair" by repair_compare(), repair_emit() and repair_end().
    -- "names" gives each column's name in records, and has_text whether they carry state_text.
    --
    -- It notes the gaps first, so that one that opens later stays open. It notes the undelivered
    -- events before the topics are read, so that an event that moves meanwhile is seen in one place.
DECLARE
    shared jsonb := (SELECT spec FROM pgcrier.captures_of(outbox) LIMIT 1);
    default_type text;
BEGIN
    IF shared IS NULL AND NOT EXISTS (SELECT FROM pgcrier.capture_set s WHERE s.outbox = $1) THEN
        RAISE EXCEPTION '% captures no table', outbox USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.capture';
    ELSIF NOT shared ? 'many' THEN
        PERFORM pgcrier.capture_of(shared ->> 'name'), pgcrier.capture_review(shared ->> 'name');
    END IF;
    SELECT replace(substring(pg_get_expr(adbin, adrelid) FROM '^''(.*)''::text$'), '''''', '''') INTO default_type
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = outbox AND attname = 'entity_type';
    IF default_type IS NULL AND NOT shared ?| '{copy, entity_type}' THEN
        RAISE EXCEPTION 'column entity_type of % has no constant as its default', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.type, and migrate';
    END IF;
    DROP TABLE IF EXISTS pg_temp.repair, pg_temp.repair_event, pg_temp.repair_difference;
    -- An event that names no table is from when the outbox captured only one, which has the shorter name.
    CREATE TEMP TABLE repair AS
    SELECT row_number() OVER ()::integer AS job, c.outbox, spec ->> 'name' AS capture, names, has_text, is_typed, NULL::oid[] AS files,
           CASE WHEN spec ? 'copy' THEN '' ELSE coalesce(spec ->> 'entity_type', default_type) END AS entity_type,
           part[1] AS schema, part[2] AS name,
           ARRAY[part[1] || '.' || part[2], CASE WHEN length(spec ->> 'name') = 16 OR NOT spec ? 'many' THEN '' END] AS labels,
           ARRAY(SELECT id FROM pgcrier.gap g WHERE g.capture = spec ->> 'name' AND relies_on IS NULL) AS gaps
    FROM pgcrier.captures_of(outbox) c, parse_ident(spec ->> 'table') part;
    -- The origin is a topic's partition, or null for the outbox. A Deleted event has no digest.
    CREATE TEMP TABLE repair_event (job integer, entity_id text COLLATE "C", route text COLLATE "C", origin integer,
                                    place bigint, sequence bigint, digest bigint);
    CREATE TEMP TABLE repair_difference (place bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, change text,
                                         entity_id text COLLATE "C", route text, member oid, row_at tid);
    ANALYZE pg_temp.repair;
    IF shared ? 'many' THEN
        CREATE INDEX ON pg_temp.repair_event (job);
    END IF;
    IF shared ? 'copy' THEN
        EXECUTE format($sql$INSERT INTO pg_temp.repair_event SELECT 1, headers ->> 'id', '', NULL, id, id, 0 FROM %s$sql$, outbox);
        RETURN QUERY EXECUTE pgcrier.expand(outbox, 'SELECT DISTINCT {topic} COLLATE "default" FROM {table}');
        RETURN;
    END IF;

    EXECUTE pgcrier.expand(outbox, format($sql$
        INSERT INTO pg_temp.repair_event
        SELECT job, entity_id, route, NULL, id, id, digest
        FROM {spans} AS s(pgcrier_first, pgcrier_last), LATERAL (
              SELECT entity_id, %s AS route, {id} AS id, CASE WHEN $3 THEN concat(pgcrier_schema || '.', pgcrier_table) ELSE '' END AS label,
                     CASE WHEN lower(change_type) NOT IN ('deleted', 'delete') THEN %s END AS digest
              FROM {table} WHERE {pending} AND {id} BETWEEN pgcrier_first AND pgcrier_last) e
        JOIN (SELECT job, unnest(labels) AS label FROM pg_temp.repair) r USING (label)$sql$,
        pgcrier.repair_route_sql(shared, '{topic}', '{key}'), pgcrier.repair_digest_sql(is_typed, 'state', 'pgcrier_text')))
    USING names, has_text, shared ? 'many';
    RETURN QUERY EXECUTE pgcrier.expand(outbox, $sql$
        SELECT {topic} COLLATE "default" FROM {table}
        UNION SELECT {topic} COLLATE "default" FROM jsonb_populate_recordset(NULL::{table}, $1)$sql$)
    USING (SELECT jsonb_agg(jsonb_build_object('entity_type', entity_type, 'change_type', change, 'pgcrier_schema', schema, 'pgcrier_table', name))
           FROM pg_temp.repair, unnest('{Created, Updated, Deleted}'::text[]) change);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_add(entity_types text[], labels text[], entity_ids text[], origins bigint[], offsets bigint[],
                                              sequences bigint[], states text[], state_texts text[], keys text[], topic text)
RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = on SET plan_cache_mode = force_custom_plan AS $$
    -- Notes those records of a topic that are of the outbox's tables, and returns their number. An empty
    -- state stands for a Deleted event. The topic and the keys are null unless they are part of the route.
DECLARE
    added bigint;
BEGIN
    INSERT INTO pg_temp.repair_event
    SELECT job, entity_id,
           CASE WHEN topic IS NULL AND key IS NULL THEN '' ELSE jsonb_strip_nulls(jsonb_build_object('topic', topic, 'key', key))::text END,
           origin, place, sequence, CASE WHEN state = '' THEN NULL WHEN is_typed THEN hashtextextended(state, 0)
                                         ELSE pgcrier.event_digest(state, nullif(state_text, ''), NULL) END
    FROM unnest(entity_types, labels, entity_ids, origins, offsets, sequences, states, state_texts, keys)
         AS e(entity_type, label, entity_id, origin, place, sequence, state, state_text, key)
    JOIN (SELECT job, entity_type, is_typed, unnest(r.labels) AS label FROM pg_temp.repair r) r USING (entity_type, label);
    GET DIAGNOSTICS added = ROW_COUNT;
    RETURN added;
END $$;
