CREATE OR REPLACE FUNCTION pgcrier.capture_print(capture pgcrier.capture) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
    -- A hash of the versions of all the catalog rows that a capture's facts, trouble and stamp are made
    -- from, and of the timeline. It costs a small part of what those do, and takes no lock.
DECLARE
    root oid := capture.source;
    members oid[] := ARRAY[root];
    print bigint;
    types oid[];
BEGIN
    IF (SELECT relhassubclass FROM pg_class WHERE oid = root) THEN
        members := ARRAY(SELECT oid FROM pgcrier.members(root));
    END IF;
    SELECT bit_xor(part), array_agg(type) FILTER (WHERE type >= 16384) INTO print, types
    FROM unnest(members) m(member), LATERAL (
        SELECT hash_record_extended(ROW(oid, xmin, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace)), 1), 0::oid
        FROM pg_class WHERE oid = member
        UNION ALL SELECT hash_record_extended(ROW(member, attnum, xmin), 2), atttypid FROM pg_attribute
                  WHERE attrelid = member AND attnum > 0 AND (member = root OR NOT (SELECT relispartition FROM pg_class WHERE oid = member))
        UNION ALL SELECT hash_record_extended(ROW(oid, xmin), 3), 0 FROM pg_trigger WHERE tgrelid = member
        UNION ALL SELECT hash_record_extended(ROW(indexrelid, xmin), 4), 0 FROM pg_index WHERE indrelid = member
        UNION ALL SELECT hash_record_extended(ROW(inhrelid, inhparent, xmin), 5), 0 FROM pg_inherits WHERE inhrelid = member
        UNION ALL SELECT hash_record_extended(ROW(oid, xmin), 6), 0 FROM pg_attrdef WHERE adrelid = member AND member = root
        UNION ALL SELECT hash_record_extended(ROW(oid, xmin), 7), 0 FROM pg_statistic_ext WHERE stxrelid = member) p(part, type);
    IF types IS NOT NULL THEN
        print := print # (SELECT coalesce(bit_xor(part), 0) FROM pgcrier.types_within(types) t, LATERAL (
            SELECT hash_record_extended(ROW(oid, xmin), 8) FROM pg_enum WHERE enumtypid = t.oid
            UNION ALL SELECT hash_record_extended(ROW(attrelid, attnum, xmin), 9) FROM pg_attribute WHERE attrelid = t.typrelid) p(part));
    END IF;
    -- The outbox's id is altered when it gets another sequence.
    RETURN jsonb_hash_extended(capture.spec, coalesce(print, 0)) # hashtextextended(concat(capture.outbox, pgcrier.wal_timeline()), coalesce(
        (SELECT hash_record_extended(ROW(attrelid, xmin), 10) FROM pg_attribute WHERE attrelid = capture.outbox AND attname = 'id'), 0));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_survey(outbox regclass, patterns jsonb, reviewed boolean DEFAULT false)
RETURNS TABLE ("table" text, source regclass, capture pgcrier.capture, standing text, print bigint, trouble text, is_due boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET quote_all_identifiers = off AS $$
    -- An outbox's captures, and the tables that match the patterns but have none. The standing is:
    --   seen   nothing has changed since the watch found this trouble, and whether a migration is due
    --   stale  something may have; with "reviewed" the watch has just been there, and is trusted
    --   gone   neither the table nor its name matches
    --   new    it has no capture
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH matched AS MATERIALIZED (SELECT * FROM pgcrier.capture_matches(patterns, $1) WHERE patterns IS NOT NULL),
    noted AS (SELECT g.capture FROM pgcrier.gap g WHERE NOT reviewed GROUP BY 1 HAVING count(relies_on) > 0 OR count(*) > 100),
    known AS MATERIALIZED (
        SELECT c.spec ->> 'table' AS "table", c.source, c, w.capture AS name, w.print AS watched_print, w.trouble, w.is_due,
               CASE WHEN reviewed THEN w.print ELSE pgcrier.capture_print(c) END AS print,
               patterns IS NOT NULL AND c.spec ->> 'table' NOT IN (SELECT "table" FROM matched)
                   AND c.source NOT IN (SELECT source FROM matched WHERE source IS NOT NULL) AS is_gone
        FROM pgcrier.capture c LEFT JOIN LATERAL (SELECT * FROM pgcrier.watched WHERE capture = c.spec ->> 'name' OFFSET 0) w ON true
        WHERE c.outbox = $1)
    SELECT "table", source, c,
           CASE WHEN is_gone THEN 'gone'
                WHEN name IS NOT NULL AND (reviewed OR print = watched_print AND name NOT IN (TABLE noted)) THEN 'seen' ELSE 'stale' END,
           print, trouble, is_gone OR is_due IS NOT FALSE
    FROM known
    UNION ALL
    SELECT "table", source, NULL, 'new', NULL, NULL, true FROM matched
    WHERE "table" NOT IN (SELECT "table" FROM known WHERE "table" IS NOT NULL);
END $$;
