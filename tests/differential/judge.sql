-- The oracle. It shares no code with the product: it folds the outbox, and reads the table with
-- to_jsonb().

-- What a DBA would do before a migration: undo the DDL on the outbox.
CREATE PROCEDURE test.heal(home text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE IF EXISTS %I.moved RENAME TO t_outbox; ALTER TABLE %1$I.t_outbox '
                   'DROP CONSTRAINT IF EXISTS picky, ALTER version SET DEFAULT 1', home);
END $$;

CREATE FUNCTION test.secret(t regclass) RETURNS text LANGUAGE sql AS
    'SELECT coalesce(min(name), '''') FROM test.columns(t) WHERE is_secret';

-- Null unless pgcrier reports that the capture is broken or has a gap.
CREATE FUNCTION test.reported(home text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN pgcrier.capture_cause((home || '.t_outbox')::regclass);
EXCEPTION WHEN undefined_function THEN
    RETURN NULL; -- A release that knows no gaps reports none.
END $$;

-- What is wrong with the events whether or not there is a gap; null if nothing is.
CREATE FUNCTION test.judge_events(home text, excludes boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('%%s: %%s', flaw, e) FROM %I.t_outbox e, LATERAL (
            SELECT 'an excluded value is published' WHERE $1 AND e::text ~ 'SECRET'
            UNION ALL SELECT 'the key is empty' WHERE entity_id = ''
            UNION ALL SELECT format('the type of %%s is stale', name)
            FROM jsonb_each_text(state::jsonb) s(name, value) FULL JOIN jsonb_each_text(%s::jsonb) t(name, type) USING (name)
            WHERE type IS NULL OR NOT state::jsonb ? name AND state::text <> '{}'
               OR CASE WHEN type LIKE 'numeric(%%' THEN scale(value::numeric) <> substring(type FROM ',(\d+)')::int END) f(flaw)
        LIMIT 1$sql$, home,
        CASE WHEN to_regclass('pgcrier.shape') IS NULL THEN 'pgcrier_types'
             ELSE 'coalesce(pgcrier_types, (SELECT types FROM pgcrier.shape WHERE id = pgcrier_shape))' END)
    INTO verdict USING excludes;
    RETURN verdict;
END $$;

-- Null if each key's events take turns properly: Created, any number of Updated, and Deleted.
CREATE FUNCTION test.judge_order(home text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('key %%s has %%s after %%s', entity_id, change_type, earlier)
        FROM (SELECT *, lag(change_type::text, 1, 'Deleted') OVER (PARTITION BY entity_id ORDER BY id) AS earlier FROM %I.t_outbox) e
        WHERE (change_type = 'Created') <> (earlier = 'Deleted') LIMIT 1$sql$, home) INTO verdict;
    RETURN verdict;
END $$;

-- Null if folding the events gives the table. A member that is null is the same as none.
CREATE FUNCTION test.judge_fold(home text, excludes boolean) RETURNS text LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
DECLARE
    t regclass := home || '.t';
    id text := (SELECT CASE count(*) WHEN 1 THEN min(format('r.%I::text', attname))
                       ELSE format('''['' || concat_ws('','', %s) || '']''', string_agg(format('to_json(r.%I)', attname), ', ' ORDER BY place)) END
                FROM pg_index, unnest(indkey) WITH ORDINALITY k(number, place), pg_attribute
                WHERE indrelid = t AND indisprimary AND attrelid = t AND attnum = number);
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('key %%s is %%s in the table, and %%s by its events', id, held.state, folded.state)
        FROM (SELECT %s AS id, to_jsonb(r.*) - $1 AS state FROM %s r) held
        FULL JOIN (SELECT * FROM (SELECT DISTINCT ON (entity_id) entity_id AS id, change_type, state::jsonb
                                  FROM %I.t_outbox ORDER BY entity_id, t_outbox.id DESC) e
                   WHERE change_type <> 'Deleted') folded USING (id)
        WHERE ARRAY(SELECT m::text FROM jsonb_each(held.state) m WHERE value <> 'null') <>
              ARRAY(SELECT m::text FROM jsonb_each(folded.state) m WHERE value <> 'null')
        LIMIT 1$sql$, id, t, home)
    INTO verdict USING CASE WHEN excludes THEN test.secret(t) ELSE '' END;
    RETURN verdict;
END $$;
