-- Generates schemas and statements from random(), which the caller seeds. A schema has a table u,
-- and a table t that refers to it. Statements name no schema, so they fit a schema and its twin.
CREATE SCHEMA test;
CREATE EXTENSION ltree;
CREATE EXTENSION citext;

CREATE FUNCTION test.upto(n integer) RETURNS integer LANGUAGE sql AS 'SELECT 1 + floor(random() * n)::integer';
CREATE FUNCTION test.pick(VARIADIC choices text[]) RETURNS text LANGUAGE plpgsql AS
    'BEGIN RETURN choices[test.upto(cardinality(choices))]; END';
CREATE FUNCTION test.maybe(chance float8, choice text) RETURNS text LANGUAGE sql AS
    $$ SELECT CASE WHEN random() < chance THEN choice ELSE '' END $$;
CREATE FUNCTION test.version() RETURNS integer LANGUAGE sql AS
    $$ SELECT current_setting('server_version_num')::integer / 10000 $$;

-- The nth value of a type, as a literal. Keys have twelve values.
CREATE FUNCTION test.value(type name, n integer) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN quote_literal(CASE type
        WHEN 'text' THEN format(E'é"%s,\\ ''', n)      WHEN 'citext' THEN 'Key' || n
        WHEN 'ltree' THEN format('a.b%s', n)           WHEN 'uuid' THEN md5(n::text)
        WHEN 'numeric' THEN (n / 7.0)::numeric(9, 5)::text  WHEN 'float8' THEN n || '.100000000000003'
        WHEN 'timestamptz' THEN format('2027-01-%s 03:04:05.6+02', n)
        WHEN 'date' THEN format('2027-02-%s', n)       WHEN 'interval' THEN format('%s days -1 second', n)
        WHEN 'bytea' THEN format(E'\\x00%s', to_hex(n + 100))
        WHEN 'mood' THEN 'm' || n                      WHEN '_mood' THEN format('{m%s,NULL}', n)
        WHEN 'pair' THEN format('(%s,m%1$s)', n)       WHEN '_pair' THEN format('{"(%s,m%1$s)"}', n)
        WHEN '_int4' THEN format('[%s:%s]={%s,NULL}', n % 2, n % 2 + 1, n)
        WHEN 'jsonb' THEN (ARRAY['null', '{"a": null}', '[1.0]'])[n % 3 + 1]
        ELSE n::text END);
END $$;
CREATE FUNCTION test.any_type() RETURNS text LANGUAGE sql AS $$
    SELECT test.pick('int4', 'text', 'numeric(6,2)', 'varchar(9)', 'float8', 'timestamptz', 'interval', 'bytea', 'mood',
                     'mood[]', 'pair', 'pair[]', 'int4[]', 'jsonb', 'positive')
$$;
-- Whether t is plain, partitioned or inherited.
CREATE FUNCTION test.form(home text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT description FROM pg_description WHERE objoid = (home || '.u')::regclass);
END $$;
-- Each of three partitions or children takes four of the keys.
CREATE FUNCTION test.share(type name, part integer) RETURNS text LANGUAGE sql AS
    $$ SELECT string_agg(test.value(type, n), ', ') FROM generate_series(4 * part - 3, 4 * part) n $$;

CREATE FUNCTION test.app_trigger(name text, fired text, body text) RETURNS text LANGUAGE sql AS $$
    SELECT format('CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %L; CREATE TRIGGER %1$s %3$s EXECUTE FUNCTION %1$s();',
                  name, format('BEGIN %s; END', body), fired)
$$;

CREATE FUNCTION test.schema() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    form text := test.pick('plain', 'plain', 'partitioned', 'inherited');
    type text := test.pick('int4', 'int4', 'int8', 'text', 'uuid', 'timestamptz', 'date', 'numeric', 'bytea', 'mood', 'ltree', 'citext');
    key text := test.pick('k1', 'k1', 'k1, k2', 'k2, k1');
    actions text[] := '{CASCADE, SET NULL, SET DEFAULT, RESTRICT, NO ACTION}';
    shallow text := 'IF pg_trigger_depth() < 2 THEN %s; END IF; RETURN NULL';
BEGIN
    RETURN concat(
        format('CREATE TYPE mood AS ENUM (%s);', (SELECT string_agg(test.value('mood', n), ', ') FROM generate_series(1, 12) n)),
        'CREATE TYPE pair AS (x int, y mood); CREATE DOMAIN positive AS int CHECK (VALUE > 0);'
        'CREATE TABLE u (id int PRIMARY KEY, a int DEFAULT 1, b int, w int DEFAULT 0);',
        format('CREATE TABLE t (k1 %s NOT NULL, k2 int NOT NULL DEFAULT 1, w int DEFAULT 0, secret text DEFAULT ''SECRET''', type),
        (SELECT string_agg(format(', %s int DEFAULT 1 REFERENCES u ON DELETE %s ON UPDATE %s', name,
                                  test.pick(VARIADIC actions), test.pick(VARIADIC actions)), '') FROM unnest('{a, b}'::text[]) name),
        (SELECT string_agg(format(', c%s %s', n, test.any_type()), '') FROM generate_series(1, test.upto(3)) n),
        test.maybe(0.3, ', g int GENERATED ALWAYS AS (w * 2) ' || CASE WHEN test.version() >= 18 THEN test.pick('STORED', 'VIRTUAL') ELSE 'STORED' END),
        format(', PRIMARY KEY (%s))', key), CASE form WHEN 'partitioned' THEN ' PARTITION BY LIST (k1)' END,
        '; COMMENT ON COLUMN t.secret IS ''secret'';', format('COMMENT ON TABLE u IS %L;', form),
        CASE form WHEN 'partitioned' THEN format(
            'CREATE TABLE p1 PARTITION OF t FOR VALUES IN (%s); CREATE TABLE p2 (gone int, LIKE t INCLUDING ALL); '
            'ALTER TABLE p2 DROP gone; ALTER TABLE t ATTACH PARTITION p2 FOR VALUES IN (%s);', test.share(type, 1), test.share(type, 2))
        WHEN 'inherited' THEN format(
            'ALTER TABLE t ADD CHECK (k1 IN (%s)) NO INHERIT; CREATE TABLE p2 (own text, CHECK (k1 IN (%s)), PRIMARY KEY (%s)) INHERITS (t);',
            test.share(type, 1), test.share(type, 2), key) END,
        test.maybe(0.2, test.app_trigger('amend', 'BEFORE INSERT OR UPDATE ON t FOR EACH ROW',
                                         'NEW.w := NEW.w + 1; RETURN CASE WHEN NEW.w % 7 <> 0 OR pg_trigger_depth() > 1 THEN NEW END')),
        test.maybe(0.25, test.app_trigger(test.pick('a_again', 'z_again'), 'AFTER INSERT OR UPDATE ON t FOR EACH ROW',
                                          format(shallow, 'UPDATE t SET w = w + 1'))),
        test.maybe(0.2, test.app_trigger('revive', 'AFTER DELETE ON t FOR EACH ROW',
                                         format(shallow, 'INSERT INTO t (k1, k2, a, b) VALUES (OLD.k1, OLD.k2, NULL, NULL) ON CONFLICT DO NOTHING'))),
        test.maybe(0.15, test.app_trigger('sweep', 'AFTER UPDATE ON t FOR EACH STATEMENT', format(shallow, 'DELETE FROM t WHERE w > 9'))));
END $$;

-- The columns of t that can be written, in the schema whose statements are being made.
CREATE FUNCTION test.columns(t regclass) RETURNS TABLE (name text, type name, is_key boolean, is_secret boolean)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY SELECT quote_ident(attname), (SELECT typname FROM pg_type WHERE oid = atttypid), attnotnull,
                        EXISTS (SELECT FROM pg_description WHERE objoid = t AND classoid = 'pg_class'::regclass AND objsubid = attnum)
    FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum;
END $$;

CREATE FUNCTION test.write(home text) RETURNS text LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    part integer := CASE WHEN to_regclass(home || '.p3') IS NULL THEN test.upto(2) ELSE test.upto(3) END;
    form text := test.form(home);
    target text := CASE WHEN form = 'inherited' AND part > 1 OR form = 'partitioned' AND random() < 0.3 THEN 'p' || part ELSE 't' END;
    c record;
BEGIN
    SELECT string_agg(name, ', ') AS names, string_agg(value, ', ') AS values,
           (array_agg(name || ' = ' || value) FILTER (WHERE is_key))[1] AS one,
           (array_agg(name || ' = ' || test.value(type, test.upto(9))) FILTER (WHERE is_key))[1] AS other,
           (array_agg(name || ' = ' || value ORDER BY random()) FILTER (WHERE NOT is_key))[1] AS change
    INTO c FROM (
        SELECT *, CASE WHEN is_secret THEN 'DEFAULT' WHEN name = 'k2' THEN test.upto(2)::text
                       WHEN is_key THEN test.value(type, 4 * (part - 1) + test.upto(4))
                       WHEN random() < 0.2 THEN 'NULL' ELSE test.value(type, test.upto(3)) END AS value
        FROM test.columns((home || '.t')::regclass)) x;
    RETURN format(test.pick(
        'INSERT INTO %1$s (%2$s) VALUES (%3$s)', 'INSERT INTO %1$s (%2$s) VALUES (%3$s)', 'INSERT INTO %1$s (%2$s) VALUES (%3$s)',
        'INSERT INTO %1$s (%2$s) VALUES (%3$s) ON CONFLICT ON CONSTRAINT %1$s_pkey DO UPDATE SET %6$s',
        'INSERT INTO %1$s (%2$s) VALUES (%3$s) ON CONFLICT DO NOTHING',
        'UPDATE %1$s SET %6$s WHERE %4$s', 'UPDATE t SET %6$s', 'UPDATE t SET %5$s WHERE %4$s', 'DELETE FROM t WHERE %4$s',
        'WITH d AS (DELETE FROM t WHERE %4$s RETURNING 1) INSERT INTO %1$s (%2$s) VALUES (%8$s)',
        'WITH d AS (DELETE FROM u WHERE id = %7$s) UPDATE t SET %6$s WHERE %4$s',
        'SET LOCAL session_replication_role = replica; UPDATE t SET w = 4 WHERE %4$s; RESET session_replication_role',
        'SAVEPOINT undone; UPDATE t SET %6$s; ROLLBACK TO undone; DELETE FROM %1$s WHERE %5$s',
        test.pick('DELETE FROM u WHERE id = %7$s; INSERT INTO u VALUES (%7$s) ON CONFLICT DO NOTHING',
                  'UPDATE u SET id = id + 10 WHERE id = %7$s; UPDATE u SET id = id - 10 WHERE id > 10',
                  'INSERT INTO u VALUES (1), (2), (3) ON CONFLICT DO NOTHING'),
        CASE WHEN test.version() < 15 THEN 'UPDATE t SET w = w + 1' ELSE
            'MERGE INTO %1$s USING (SELECT) s ON %4$s WHEN MATCHED AND w > 2 THEN DELETE WHEN MATCHED THEN UPDATE SET %6$s '
            'WHEN NOT MATCHED THEN INSERT (%2$s) VALUES (%3$s)' END),
        target, c.names, c.values, c.one, c.other, c.change, test.upto(3),
        regexp_replace(c.values, ', [12], ', ', (SELECT 1 + count(*) % 2 FROM d), '));
END $$;

-- DDL. With "harmless" it changes no row, so no gap may be reported.
CREATE FUNCTION test.ddl(home text, harmless boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    t regclass := home || '.t';
    form text := test.form(home);
    plain text[] := ARRAY(SELECT name FROM test.columns(t) WHERE name ~ '^c' AND NOT is_secret ORDER BY random()) || '{none, none}';
    -- Nothing ties the columns of a table that was made anew to the old ones, except their names.
    secret text := (SELECT coalesce(min(name), 'none') FROM test.columns(t)
                    WHERE is_secret AND obj_description(t, 'pg_class') IS NULL);
    key record;
    fresh text := 'c' || test.upto(1000000);
    third text;
    between text := 'UPDATE t SET w = w + 1';
BEGIN
    -- The settings and the oracle know k2 by its name.
    SELECT * INTO key FROM test.columns(t) WHERE is_key AND name <> 'k2' LIMIT 1;
    third := test.share(key.type, 3);
    IF harmless THEN
        RETURN test.pick(
            -- A domain with a check rewrites the table, as a volatile default does.
            format('ALTER TABLE t ADD %s %s', fresh, replace(test.any_type(), 'positive', 'int8')),
            format('ALTER TABLE t ADD %s varchar(1); %s; ALTER TABLE t ALTER %1$s TYPE varchar(5)', fresh, between),
            'CREATE INDEX ON t (w)', 'ALTER TABLE t ALTER w SET DEFAULT 2', 'ANALYZE t',
            'ALTER TABLE t RENAME TO away; UPDATE away SET w = 3; ALTER TABLE away RENAME TO t',
            format('ALTER TYPE mood ADD VALUE %L', fresh),
            CASE form WHEN 'partitioned' THEN format('CREATE TABLE p3 PARTITION OF t FOR VALUES IN (%s)', third) ELSE 'ANALYZE u' END);
    END IF;
    RETURN test.pick(
        format('ALTER TABLE t RENAME %s TO %s', plain[1], fresh),
        format('ALTER TABLE t RENAME %s TO %s; %s; ALTER TABLE t RENAME %2$s TO %1$s', plain[1], fresh, between),
        format('ALTER TABLE t RENAME %s TO %s; ALTER TABLE t RENAME %s TO %1$s; ALTER TABLE t RENAME %2$s TO %3$s', plain[1], fresh, plain[2]),
        format('ALTER TABLE t DROP %s', plain[1]),
        format('ALTER TABLE t ADD %s int; UPDATE t SET %1$s = 1; ALTER TABLE t %s', fresh, test.pick('DROP ' || fresh, format('RENAME %s TO %1$s0', fresh))),
        format('ALTER TABLE t ADD %s int DEFAULT %s%s', fresh, test.pick('7', 'pg_backend_pid() * 0 + (random() * 0)::int'),
               test.maybe(0.5, format('; ALTER TABLE t ALTER %s DROP DEFAULT', fresh))),
        format('ALTER TABLE t ALTER %s TYPE %s USING %1$s::text::%2$s', plain[1], test.pick('text', 'numeric(12,5)', 'int8')),
        'ALTER TABLE t ALTER w TYPE int USING w + 1',
        format('ALTER TABLE t RENAME %s TO %s%s', secret, fresh, test.maybe(0.5, format('; ALTER TABLE t ADD %s text', secret))),
        format('ALTER TABLE t DROP %s; ALTER TABLE t RENAME %s TO %1$s; ALTER TABLE t ADD %2$s text', plain[1], secret),
        format('ALTER TABLE t RENAME %s TO k%s', key.name, fresh),
        format('ALTER TYPE mood RENAME VALUE ''m1'' TO %L; %s', fresh, between || test.maybe(0.5, format('; ALTER TYPE mood RENAME VALUE %L TO ''m1''', fresh))),
        format('ALTER TYPE pair RENAME ATTRIBUTE x TO %s', fresh),
        format('ALTER TABLE %s DISABLE TRIGGER USER', test.pick('t', 't', 'p2')), 'ALTER TABLE t ENABLE TRIGGER USER',
        format('ALTER TABLE t DISABLE TRIGGER USER; %s; ALTER TABLE t ENABLE TRIGGER USER', between),
        'CALL test.drop_a_trigger()', 'TRUNCATE ' || test.pick('t', 'ONLY t', 'p2', 'p3', 'u CASCADE'),
        CASE form WHEN 'plain' THEN test.pick(
            format('ALTER TABLE t ADD k%s int; UPDATE t SET k%1$s = abs(hashtext(%s::text || k2)); ALTER TABLE t DROP %2$s; %s; ALTER TABLE t ADD PRIMARY KEY (k%1$s)',
                   fresh, key.name, between),
            format('ALTER TABLE t DROP CONSTRAINT t_pkey; %s; ALTER TABLE t ADD PRIMARY KEY (%s, k2)', between, key.name),
            format('ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL); INSERT INTO t (%s) SELECT %1$s FROM old WHERE w <> 1; DROP TABLE old; '
                   'COMMENT ON TABLE t IS ''made anew''',
                   (SELECT string_agg(name, ', ') FROM test.columns(t))))
        WHEN 'partitioned' THEN test.pick(
            'ALTER TABLE t DETACH PARTITION p2', 'DROP TABLE p3',
            format('ALTER TABLE t ATTACH PARTITION p2 FOR VALUES IN (%s)', test.share(key.type, 2)),
            format('CREATE TABLE p3 (LIKE t INCLUDING ALL); INSERT INTO p3 (%s) VALUES (%s); ALTER TABLE t ATTACH PARTITION p3 FOR VALUES IN (%s)',
                   key.name, test.value(key.type, 9), third),
            format('CREATE TABLE p3 PARTITION OF t FOR VALUES IN (%s); INSERT INTO t (%s) VALUES (%s); %s p3',
                   third, key.name, test.value(key.type, 9), test.pick('TRUNCATE', 'DROP TABLE', 'ANALYZE')),
            format('CREATE TABLE p3 PARTITION OF t FOR VALUES IN (%s); ALTER TABLE p3 DISABLE TRIGGER USER; '
                   'INSERT INTO p3 (%s) VALUES (%s); ALTER TABLE p3 ENABLE TRIGGER USER', third, key.name, test.value(key.type, 9)))
        ELSE test.pick(
            'ALTER TABLE p2 NO INHERIT t', 'ALTER TABLE p2 INHERIT t', 'DROP TABLE p3',
            format('CREATE TABLE p3 (CHECK (%s IN (%s)), PRIMARY KEY (%1$s)) INHERITS (t)', key.name, third)) END);
END $$;

CREATE PROCEDURE test.drop_a_trigger() LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE coalesce((SELECT format('DROP TRIGGER %I ON t', min(tgname)) FROM pg_trigger
                      WHERE tgrelid = 't'::regclass AND tgname LIKE 'pgcrier%' HAVING count(*) > 0), 'SELECT');
END $$;

-- DDL on the outbox, which the twin does not have. test.heal() undoes it.
CREATE FUNCTION test.outbox_ddl(harmless boolean) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN harmless THEN test.pick(
        'ALTER TABLE t_outbox RENAME TO moved', 'ALTER TABLE moved RENAME TO t_outbox', 'ALTER TABLE t_outbox ADD note text',
        'ALTER TABLE t_outbox ADD CONSTRAINT picky CHECK (version = 1)', 'ANALYZE t_outbox')
    ELSE test.pick(
        'ALTER TABLE t_outbox ADD CONSTRAINT picky CHECK (change_type <> ''Updated'') NOT VALID',
        'ALTER TABLE t_outbox DROP CONSTRAINT picky', 'ALTER TABLE t_outbox ALTER version DROP DEFAULT', 'DROP TABLE t_outbox') END
$$;
