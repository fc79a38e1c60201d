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
CREATE OR REPLACE FUNCTION pgcrier.repair_files(source regclass) RETURNS oid[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A repair finds rows by their places in these files.
    SELECT ARRAY(SELECT relfilenode FROM pgcrier.members(source) ORDER BY oid)
$$;
CREATE OR REPLACE FUNCTION pgcrier.repair_begin(outbox regclass, names jsonb, has_text boolean,
                                                OUT entity_type text, OUT topics text[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET client_min_messages = warning AS $$
    -- Starts to repair a capture's topics, in temporary tables of this session. It is followed by
    -- pgcrier.repair_add() for the topics' records, repair_compare(), repair_emit() and repair_end().
    -- "names" gives each column's name in records, and has_text whether they carry state_text.
    --
    -- It notes the gaps first, so that one that opens later stays open. It notes the undelivered
    -- events before the topics are read, so that an event that moves meanwhile is seen in one place.
DECLARE
    capture pgcrier.capture := pgcrier.capture_of(outbox);
BEGIN
    PERFORM pgcrier.capture_review(outbox);
    DROP TABLE IF EXISTS pg_temp.repair, pg_temp.repair_event, pg_temp.repair_difference;
    CREATE TEMP TABLE repair AS
    SELECT outbox, names, has_text, NULL::oid[] AS files,
           ARRAY(SELECT id FROM pgcrier.gap g WHERE g.capture = capture.spec ->> 'name' AND relies_on IS NULL) AS gaps;
    -- The origin is a topic's partition, or null for the outbox. A Deleted event has no digest.
    CREATE TEMP TABLE repair_event (entity_id text COLLATE "C", origin integer, place bigint, sequence bigint, digest bigint);
    CREATE TEMP TABLE repair_difference (place bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, change text,
                                         entity_id text COLLATE "C", member oid, row_at tid);
    IF capture.spec ? 'copy' THEN
        EXECUTE format($sql$INSERT INTO pg_temp.repair_event SELECT headers ->> 'id', NULL, id, id, 0 FROM %s$sql$, outbox);
        EXECUTE pgcrier.expand(outbox, 'SELECT ARRAY(SELECT DISTINCT {topic} FROM {table})') INTO topics;
        RETURN;
    END IF;

    EXECUTE pgcrier.expand(outbox, $sql$
        INSERT INTO pg_temp.repair_event
        SELECT entity_id, NULL, {id}, {id}, CASE WHEN lower(change_type) NOT IN ('deleted', 'delete')
            THEN pgcrier.event_digest(state::text, CASE WHEN $2 THEN pgcrier_text::text END, $1) END
        FROM {table} WHERE {pending}$sql$) USING names, has_text;
    SELECT replace(substring(pg_get_expr(adbin, adrelid) FROM '^''(.*)''::text$'), '''''', '''') INTO entity_type
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = outbox AND attname = 'entity_type';
    IF entity_type IS NULL THEN
        RAISE EXCEPTION 'column entity_type of % has no constant as its default', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.type, and migrate';
    END IF;
    EXECUTE pgcrier.expand(outbox, $sql$
        SELECT ARRAY(SELECT {topic} FROM {table} UNION SELECT {topic} FROM jsonb_populate_recordset(NULL::{table}, $1))$sql$)
    INTO topics USING (SELECT jsonb_agg(jsonb_build_object('entity_type', entity_type, 'change_type', change))
                       FROM unnest('{Created, Updated, Deleted}'::text[]) change);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.repair_add(entity_ids text[], origins bigint[], offsets bigint[], sequences bigint[],
                                              states text[], state_texts text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Notes records of the topics. An empty state stands for a Deleted event.
BEGIN
    INSERT INTO pg_temp.repair_event
    SELECT entity_id, origin, place, sequence,
           CASE WHEN state <> '' THEN pgcrier.event_digest(state, nullif(state_text, ''), NULL) END
    FROM unnest(entity_ids, origins, offsets, sequences, states, state_texts) AS r(entity_id, origin, place, sequence, state, state_text);
END $$;
