-- The oracle. It shares no code with the product: it folds the outbox, and reads the table with
-- to_jsonb().

-- What a DBA would do before a migration: undo the DDL on the outbox.
CREATE PROCEDURE test.heal(home text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE IF EXISTS %I.moved RENAME TO t_outbox; ALTER TABLE %1$I.t_outbox '
                   'DROP CONSTRAINT IF EXISTS picky, ALTER version SET DEFAULT 1', home);
END $$;

-- Makes the outbox note each writer's setting, for comparison with the captured context.
CREATE PROCEDURE test.note_writers(home text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %I.t_outbox ADD written_under text DEFAULT current_setting(''app.trace'', true)', home);
END $$;

-- Null unless pgcrier reports that the capture is broken or has a gap.
CREATE FUNCTION test.reported(home text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (pgcrier.capture_health((home || '.t_outbox')::regclass)).cause;
EXCEPTION WHEN undefined_function THEN
    RETURN NULL; -- A release that knows no gaps reports none.
END $$;

-- What is wrong with the events whether or not there is a gap; null if nothing is.
CREATE FUNCTION test.judge_events(home text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    chosen test.choice := (SELECT c FROM test.choice c WHERE c.home = $1);
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('%%s: %%s', flaw, e) FROM %I.t_outbox e, LATERAL (
            SELECT 'a secret is published' WHERE $1 AND e::text ~ 'SECRET'
            UNION ALL SELECT 'the key is empty' WHERE entity_id = ''
            UNION ALL SELECT 'a row that is filtered out is published'
            FROM (VALUES (state), ((to_json(e.*) -> 'old_state'))) s(published), jsonb_to_record(nullif(published::jsonb, 'null')) AS r(w int, b int)
            WHERE CASE WHEN published::jsonb ? 'w' AND ($3 OR published::jsonb ? 'b') THEN (%s) IS NOT TRUE END
            UNION ALL SELECT 'the route is not that of the state'
            WHERE $2 AND state::text <> '{}' AND to_jsonb(e.*) #>> '{pgcrier_route, state.a}' IS DISTINCT FROM state ->> 'a'
            UNION ALL SELECT 'the topic is not that of the state'
            WHERE $4 AND state::text <> '{}' AND to_jsonb(e.*) #>> '{pgcrier_route, state.k2}' IS DISTINCT FROM state ->> 'k2'
            UNION ALL SELECT 'a header is not that of the state'
            WHERE $5 AND state::text <> '{}' AND to_jsonb(e.*) #>> '{pgcrier_headers, state.w}' IS DISTINCT FROM state ->> 'w'
            UNION ALL SELECT 'the context is not the writer''s'
            WHERE $5 AND to_jsonb(e.*) #>> '{pgcrier_headers, context.app.trace}' IS DISTINCT FROM nullif(written_under, '')
            UNION ALL SELECT format('the type of %%s is stale', name)
            FROM jsonb_each_text(state::jsonb) s(name, value)
            FULL JOIN jsonb_each_text(coalesce(pgcrier_types, (SELECT types FROM pgcrier.shape WHERE id = pgcrier_shape))::jsonb) t(name, type) USING (name)
            WHERE type IS NULL OR NOT state::jsonb ? name AND state::text <> '{}'
               OR CASE WHEN type LIKE 'numeric(%%' THEN scale(value::numeric) <> substring(type FROM ',(\d+)')::int END) f(flaw)
        LIMIT 1$sql$, home, chosen.holds)
    INTO verdict USING chosen.guard <> 'none', chosen.is_routed, chosen.holds !~ '\mb\M',
        chosen.is_spread, chosen.is_tagged;
    RETURN verdict;
END $$;

-- SQL for the events of table t, each with the key of its record.
CREATE FUNCTION test.events(home text) RETURNS text LANGUAGE sql AS $$
    SELECT format('(SELECT *, %s AS key FROM %I.t_outbox WHERE pgcrier_table = ''t'')', CASE WHEN is_routed
        THEN format('coalesce(pgcrier_route ->> ''key'', state ->> ''a'', %L || entity_id)', CASE WHEN is_many THEN c.home || '.t:' ELSE '' END)
        ELSE 'entity_id' END, c.home)
    FROM test.choice c WHERE c.home = $1
$$;

-- Null if each key's events take turns properly: Created, any number of Updated, and Deleted.
CREATE FUNCTION test.judge_order(home text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('key %%s has %%s after %%s; the record''s key is the same: %%s, and the state: %%s', entity_id, change_type, earlier, stays, repeats)
        FROM (SELECT *, lag(change_type::text, 1, 'Deleted') OVER turns AS earlier, key = lag(key) OVER turns AS stays,
                     concat(state, pgcrier_text) = lag(concat(state, pgcrier_text)) OVER turns AS repeats
              FROM %s e WINDOW turns AS (PARTITION BY entity_id ORDER BY id)) e
        WHERE (change_type = 'Created') <> (earlier = 'Deleted') OR change_type <> 'Created' AND NOT stays
           OR change_type = 'Updated' AND repeats AND $1 LIMIT 1$sql$, test.events(home))
    INTO verdict USING (SELECT skips FROM test.choice c WHERE c.home = $1);
    RETURN verdict;
END $$;

-- The key of the masks, as the inner or outer pad of an HMAC.
CREATE FUNCTION test.pad(byte int) RETURNS bytea LANGUAGE sql AS $$
    SELECT string_agg(set_byte('\x00', 0, ascii(substr('differential', i, 1)) # byte), '' ORDER BY i) FROM generate_series(1, 64) i
$$;

-- The row as it may be published.
CREATE FUNCTION test.mask(state jsonb, guard text, secret text) RETURNS jsonb LANGUAGE sql AS $$
    SELECT CASE WHEN guard = 'none' OR state ->> secret IS NULL THEN state ELSE state || jsonb_build_object(secret, CASE guard
        WHEN 'redact' THEN '***'
        WHEN 'hmac' THEN encode(sha256(test.pad(92) || sha256(test.pad(54) || convert_to(state ->> secret, 'UTF8'))), 'hex') END) END
$$;

-- Null if folding the events gives the table: for a consumer that goes by the entity, and for one that goes by
-- the record's key too. A member that is null is the same as none.
CREATE FUNCTION test.judge_fold(home text) RETURNS text LANGUAGE plpgsql SET TimeZone = 'UTC' AS $$
DECLARE
    chosen test.choice := (SELECT c FROM test.choice c WHERE c.home = $1);
    t regclass := home || '.t';
    id text := (SELECT CASE count(*) WHEN 1 THEN min(format('r.%I::text', attname))
                       ELSE format('''['' || concat_ws('','', %s) || '']''', string_agg(format('to_json(r.%I)', attname), ', ' ORDER BY place)) END
                FROM pg_index, unnest(indkey) WITH ORDINALITY k(number, place), pg_attribute
                WHERE indrelid = t AND indisprimary AND attrelid = t AND attnum = number);
    verdict text;
BEGIN
    EXECUTE format($sql$
        SELECT format('key %%s is %%s in the table, and %%s by its events', id, held.state, folded.state)
        FROM (SELECT %s AS id, test.mask(to_jsonb(r.*), $1, $3) AS state FROM %s r WHERE %s) held
        FULL JOIN (SELECT * FROM (SELECT DISTINCT ON (entity_id) entity_id AS id, change_type, state::jsonb
                                  FROM %s e ORDER BY entity_id, e.id DESC) e
                   WHERE change_type <> 'Deleted') folded USING (id)
        WHERE ARRAY(SELECT m::text FROM jsonb_each(held.state) m WHERE value <> 'null' AND ($2 IS NULL OR key = ANY ($2))) <>
              ARRAY(SELECT m::text FROM jsonb_each(folded.state) m WHERE value <> 'null')
        UNION ALL
        SELECT format('key %%s is left under the record''s key %%s', entity_id, key)
        FROM (SELECT DISTINCT ON (entity_id, key) *, max(id) OVER (PARTITION BY entity_id) AS last FROM %4$s e ORDER BY entity_id, key, id DESC) e
        WHERE change_type <> 'Deleted' AND id <> last
        LIMIT 1$sql$, id, t, chosen.holds, test.events(home))
    INTO verdict USING chosen.guard, chosen.included, test.secret(t);
    RETURN verdict;
END $$;
