-- Generates each seed's settings. The oracle reads them from test.choice.
CREATE TABLE test.choice (
    home      text PRIMARY KEY,
    guard     text,    -- what keeps the secret column in: none, exclude, include, hmac or redact
    included  text[],
    filter    text,
    holds     text,    -- the filter for the oracle, which raises no error
    old_state boolean,
    skips     boolean,
    is_routed boolean, -- the key is column a
    is_many   boolean, -- table u is captured too
    is_spread boolean, -- the topic has column k2
    is_tagged boolean  -- headers have column w and a setting of the writer
);

CREATE FUNCTION test.choose(home text, may_have_gaps boolean) RETURNS text LANGUAGE sql AS $$
    INSERT INTO test.choice
    SELECT home, test.pick('none', 'none', 'exclude', 'exclude', 'include', 'include', 'hmac', 'redact'), NULL, filter,
           CASE WHEN filter ~ '/' THEN 'w <> 2 AND abs(w - 2) <= 100' ELSE coalesce(filter, 'true') END,
           random() < 0.3, random() < 0.3, random() < 0.3, is_many, NOT is_many AND random() < 0.3, random() < 0.4
    FROM test.pick(NULL, NULL, NULL, 'w % 3 <> 1', CASE WHEN may_have_gaps THEN '100 / (w - 2) <> 0' ELSE 'w < 3 OR b = 2' END) filter,
         (SELECT random() < 0.25) many(is_many)
    RETURNING to_json(choice.*)::text
$$;

CREATE FUNCTION test.secret(t regclass) RETURNS text LANGUAGE sql AS
    'SELECT coalesce(min(name), '''') FROM test.columns(t) WHERE is_secret';

-- The seed's entry in "outboxes", with the columns under today's names. With "narrowly", an include list has
-- as few as it can, which is how a name is given to another column.
CREATE FUNCTION test.settings(home text, topic text, narrowly boolean) RETURNS text LANGUAGE sql AS $$
    UPDATE test.choice c SET included = CASE WHEN guard = 'include' THEN ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = (c.home || '.t')::regclass AND attnum > 0 AND NOT attisdropped
           AND attname <> test.secret(attrelid) AND attname <> 'b' AND (NOT narrowly OR attnotnull OR attname IN ('a', 'w'))
        UNION ALL SELECT 'id' WHERE is_many) END
    WHERE c.home = $1
    RETURNING jsonb_strip_nulls(jsonb_build_object(
        'table', c.home || '.t_outbox', 'key', CASE WHEN is_routed THEN '{state.a}' END,
        'topic', CASE WHEN is_spread THEN topic || '.{state.k2}' END, 'create_topics', CASE WHEN is_spread THEN '{"partitions": 1}'::jsonb END,
        'headers', CASE WHEN is_tagged THEN '{"weight": "{state.w}"}'::jsonb END,
        'entity', jsonb_build_object(
            'capture', ARRAY[c.home || '.t'] || CASE WHEN is_many THEN ARRAY[c.home || '.u*'] END, 'type', c.home,
            'exclude', CASE WHEN guard = 'exclude' THEN test.secret((c.home || '.t')::regclass) END, 'include', included,
            'mask', CASE WHEN guard IN ('hmac', 'redact') THEN jsonb_build_object(test.secret((c.home || '.t')::regclass), guard) END,
            'where', filter, 'old_state', old_state, 'skip_unchanged', skips,
            'context', CASE WHEN is_tagged THEN '{"trace": "app.trace"}'::jsonb END)))::text
$$;
