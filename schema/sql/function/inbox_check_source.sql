CREATE OR REPLACE FUNCTION pgcrier.inbox_check_source(offsets regclass, topics text[], declared text[])
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
    -- For a source that is named after the first of its topics: fails if it has read nothing yet, and a
    -- source that is not declared has read one of those topics.
DECLARE
    earlier record;
BEGIN
    PERFORM pgcrier.feed_guard(ARRAY[offsets]);
    EXECUTE format('SELECT source, topic FROM %1$s WHERE topic = ANY ($1) AND source <> ALL ($2) '
                   'AND NOT EXISTS (SELECT FROM %1$s WHERE source = $1[1]) ORDER BY 1, 2 LIMIT 1', offsets)
    INTO earlier USING topics, declared;
    IF earlier.source IS NOT NULL THEN
        RAISE EXCEPTION 'topic % has been read under source %, and under source % its messages would be handled again',
                        earlier.topic, earlier.source, topics[1]
            USING ERRCODE = 'object_not_in_prerequisite_state',
                  HINT = format('set source: %s to go on, or source: %s to start again', earlier.source, topics[1]);
    END IF;
END $$;
