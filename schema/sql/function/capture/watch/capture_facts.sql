CREATE OR REPLACE FUNCTION pgcrier.capture_facts(capture pgcrier.capture) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
    -- All that can change a captured table's rows, or hide changes, without firing a trigger. Each
    -- member's name is a fact that holds now. Its value is the cause of the gap that opens when the
    -- fact ends, or null if none does. A catalog row's xmin also shows a change that has been undone.
    --
    -- It only reads the catalog, so it takes no lock and needs no right on the table.
DECLARE
    source regclass := capture.source;
    spec jsonb := capture.spec;
    entities boolean := NOT spec ? 'copy';
    -- Where the timeline cannot be told, the one that was last seen stands.
    timeline text := coalesce('timeline ' || pgcrier.wal_timeline(), (
        SELECT min(fact) FROM pgcrier.watched w, jsonb_object_keys(w.facts) fact
        WHERE w.capture = spec ->> 'name' AND starts_with(fact, 'timeline ')));
BEGIN
    RETURN (
        WITH member AS (SELECT * FROM pgcrier.members(source)),
        trigger AS (SELECT * FROM pgcrier.capture_triggers(spec, source) WHERE trigger IS NOT NULL),
        live AS (SELECT xmin, * FROM pg_attribute WHERE attrelid = source AND attnum > 0 AND entities),
        excluded AS (SELECT name, number FROM pgcrier.capture_marked(spec, source, 'exclude') WHERE number IS NOT NULL
                     UNION SELECT attname::text, attnum FROM live WHERE spec -> 'exclude' ? attname),
        -- With those that entity.where reads.
        published AS (SELECT live.* FROM live JOIN pgcrier.capture_choice(spec, source, ARRAY(SELECT attnum::integer FROM live),
                                                                          ARRAY(SELECT attname::text FROM live)) c ON c.number = attnum
                      WHERE NOT attisdropped AND (c.published OR c.read_as <> '{}')),
        type AS (SELECT * FROM pgcrier.types_within(ARRAY(SELECT atttypid FROM published WHERE atttypid >= 16384)))
        SELECT jsonb_object_agg(fact, cause) FROM (
            SELECT format('table %s', oid), format('%s was dropped, made anew or restored from a dump', source)
            FROM member WHERE oid = source
            UNION ALL SELECT format('outbox %s', capture.outbox::oid), 'the outbox was made anew'
            -- The database cannot know whether it has lost commits that were published. For the copy of a Debezium
            -- outbox there would be nothing to repair.
            UNION ALL SELECT timeline, 'the database was restored or a standby was promoted, so published changes may have been undone'
                      WHERE timeline IS NOT NULL AND entities
            UNION ALL SELECT format('key %s', pgcrier.capture_key(spec, source)), CASE WHEN entities THEN 'the key changed' END
            UNION ALL SELECT format('choice %s', jsonb_hash_extended(choice, 0)), NULL
                      FROM jsonb_strip_nulls(jsonb_build_object('mask', spec -> 'mask', 'key', spec -> 'mask_key', 'where', spec -> 'where',
                          'routes', spec -> 'routes', 'type', spec -> 'entity_type')) choice
            UNION ALL SELECT format('column %s %s %s', attnum, pgcrier.capture_form(atttypid), attname),
                             format('column %I was renamed, dropped or given another type', attname) FROM published
            UNION ALL SELECT format('version %s %s', attnum, xmin), NULL FROM published
            UNION ALL SELECT format('excluded %s %s %s', source::oid, number, name), NULL FROM excluded
            UNION ALL SELECT format('generated %s %s', attnum, d.oid), format('the expression of column %I changed', attname)
                      FROM published JOIN pg_attrdef d ON adrelid = source AND adnum = attnum WHERE attgenerated = 'v'
            UNION ALL SELECT format('label %s %s', e.oid, e.xmin), format('a value of type %s was renamed', t.oid::regtype)
                      FROM type t JOIN pg_enum e ON e.enumtypid = t.oid
            UNION ALL SELECT format('fields %s %s', oid, (SELECT string_agg(xmin::text, ' ' ORDER BY attnum)
                                                          FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0)),
                             format('type %s changed', oid::regtype) FROM type WHERE typtype = 'c'
            UNION ALL SELECT format('member %s', oid), NULL FROM member
            UNION ALL SELECT format('logged %s', oid), format('%s was made unlogged', oid::regclass)
                      FROM member WHERE relpersistence = 'p' AND entities
            UNION ALL SELECT format('child %s %s %s', inhrelid, i.xmin, inhdetachpending),
                             CASE WHEN entities THEN format('%s was detached or dropped', inhrelid::regclass) END
                      FROM member m, LATERAL (SELECT xmin, * FROM pg_inherits WHERE inhparent = m.oid OFFSET 0) i
                      WHERE inhrelid IN (SELECT oid FROM member)
            UNION ALL SELECT format('file %s %s', oid, relfilenode),
                             CASE WHEN entities AND (spec -> 'truncate')::boolean
                                   AND oid NOT IN (SELECT member FROM trigger WHERE operation = 'TRUNCATE')
                                  THEN format('%s was truncated or rewritten', oid::regclass) END
                      FROM member WHERE relkind = 'r'
            UNION ALL SELECT format('trigger %s %s', trigger, version),
                             CASE WHEN entities OR member = source OR enabled <> 'A'
                                  THEN format('trigger %I on %s was disabled or dropped', name, member) END FROM trigger
        ) f(fact, cause));
END $$;
