CREATE OR REPLACE FUNCTION pgcrier.capture_missed(capture pgcrier.capture, facts jsonb) RETURNS SETOF text
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- The causes of the gaps that have opened since the capture was last watched, given today's facts.
DECLARE
    before jsonb := (SELECT w.facts FROM pgcrier.watched w WHERE w.capture = capture_missed.capture.spec ->> 'name');
    ended text[];
    rewritten boolean;
BEGIN
    RETURN QUERY SELECT DISTINCT g.cause FROM pgcrier.gap g
                 WHERE g.capture = capture_missed.capture.spec ->> 'name' AND NOT facts ?& g.relies_on;
    IF before IS NULL OR before = facts THEN
        RETURN;
    END IF;
    ended := ARRAY(SELECT fact FROM jsonb_object_keys(before) fact WHERE NOT facts ? fact);
    -- A table or a partition takes its columns and triggers along, so the larger cause comes first.
    RETURN QUERY SELECT before ->> fact FROM unnest(ended) fact WHERE before ->> fact IS NOT NULL
                 ORDER BY array_position('{table, outbox, timeline, key, child, column}', split_part(fact, ' ', 1)), fact LIMIT 1;
    IF FOUND OR capture.spec ? 'copy' THEN
        RETURN;
    END IF;

    -- VACUUM FULL and TRUNCATE change the file too, but no column with it.
    rewritten := EXISTS (SELECT FROM unnest(ended) fact WHERE starts_with(fact, 'file '));
    RETURN QUERY
    SELECT format(CASE WHEN is_new THEN 'column %I was added with a value' ELSE 'column %I was rewritten' END, attname)
    FROM pg_attribute a, format('version %s %s', attnum, a.xmin) version,
         LATERAL (SELECT NOT before ? format('column %s %s %s', attnum, pgcrier.capture_form(atttypid), attname)) n(is_new)
    WHERE attrelid = capture.source AND facts ? version AND NOT before ? version
      AND (rewritten OR is_new AND (attgenerated <> '' OR EXISTS (
          SELECT FROM pgcrier.members(capture.source) m JOIN pg_attribute own ON own.attrelid = m.oid
          WHERE own.attname = a.attname AND own.atthasmissing)));

    -- CREATE TABLE writes all of a table's columns to the catalog in one command, and attaching it
    -- later writes the inherited ones again. A table that was created as a partition brought no rows,
    -- and has missed none if its triggers have not been touched since.
    RETURN QUERY
    SELECT format('%s was attached or loaded without triggers', m.oid::regclass) FROM pgcrier.members(capture.source) m
    WHERE CASE WHEN before ? format('member %s', m.oid) OR EXISTS (
            SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
            WHERE attrelid = m.oid AND own.attinhcount > 0 AND system.attnum = -1
              AND own.xmin = system.xmin AND own.cmin = system.cmin
              AND NOT EXISTS (SELECT FROM pg_trigger t WHERE tgrelid = m.oid AND (tgenabled <> 'A' OR NOT t.xmin = system.xmin)
                              AND starts_with(tgname, 'pgcrier_' || (capture.spec ->> 'name')))) THEN false
        ELSE pg_relation_size(m.oid) > 0 END;
END $$;
