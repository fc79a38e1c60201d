-- Tables with every common type, and play(), which makes seeded changes to them.
CREATE TYPE mood AS ENUM ('sad', 'ok', 'ä"b');
CREATE DOMAIN quantity AS integer;
CREATE SCHEMA play;
-- Each value is one of the edges, drawn from the expression, or null. r is a random fraction, and s
-- a random signed one.
CREATE TABLE play.kind (place serial, name text, type text, drawn text, edges text[]);
INSERT INTO play.kind (name, type, drawn, edges) VALUES
    ('flag', 'boolean', 'r < 0.5', '{}'),
    ('small', 'smallint', 's * 32767', '{-32768, 32767, 0}'),
    ('int', 'integer', 's * 2e9', '{-2147483648, 2147483647}'),
    ('big', 'bigint', 's * 9e18', '{-9223372036854775808, 9223372036854775807, 0}'),
    ('object', 'oid', '(r * 4e9)::bigint', '{4294967295}'),
    ('amount', 'quantity', 's * 100', '{}'),
    ('single', 'real', 's * 10 ^ (r * 20 - 10)', '{NaN, Infinity, -Infinity, 1, 0.1}'),
    ('double', 'double precision', 's * 10 ^ (r * 200 - 100)', '{NaN, Infinity, -Infinity, 0, 1e10, 1e100}'),
    ('price', 'numeric(12,2)', 's * 10 ^ (r * 9)', '{0, 1.27, 1.28, -1.28, -1.29, 327.68, -0.01}'),
    ('huge', 'numeric(60,20)', 's::numeric * 10::numeric ^ (r * 39)::int', '{0}'),
    ('whole', 'numeric(9)', 's * 1e8', '{255, 256, -256}'),
    ('free', 'numeric', 'round(s::numeric * 10::numeric ^ (r * 30)::int, (r * 9)::int)', '{0, 0.00, 1.500, 100, -0.001}'),
    ('cash', 'money', '(s * 999)::numeric', '{0, 1234567.89, -0.05}'),
    ('words', 'text', 'md5(r::text)', ARRAY['', E'"\\/\n\t\x01\x1f\x7f', 'é日本😀', 'null']),
    ('short', 'varchar(8)', 'left(md5(r::text), 8)', '{""}'),
    ('padded', 'char(5)', 'left(md5(r::text), (r * 5)::int)', '{}'),
    ('bytes', 'bytea', 'decode(left(md5(r::text), 2 * (r * 16)::int), ''hex'')', ARRAY['', '\x00ff']),
    ('uid', 'uuid', 'md5(r::text)', '{}'),
    ('document', 'json', 'json_build_object(''a'', r, ''b'', ARRAY[''"''])', ARRAY['{ "a" : 1.10 }', '"x"', '[]', '7']),
    ('binary', 'jsonb', 'jsonb_build_object(''é'', s, ''n'', NULL)', ARRAY['"x\n"', '[1, [2]]', 'true']),
    ('markup', 'xml', '''<a>'' || r || ''</a>''', '{}'),
    ('feeling', 'mood', '''ok''', ARRAY['sad', 'ä"b']),
    ('day', 'date', 'date ''1970-01-01'' + (s * 100000)::int', '{0001-01-01, 2000-02-29, 1969-12-31, 12345-06-07, 0044-03-15 BC, infinity, -infinity}'),
    ('clock', 'time', 'time ''00:00'' + r * interval ''23h''', '{00:00, 23:59:59.999999, 24:00}'),
    ('clock3', 'time(3)', 'time ''00:00'' + r * interval ''23h''', '{}'),
    ('zoned_clock', 'timetz', 'timetz ''00:00+05:30'' + r * interval ''23h''', '{12:00+00, 23:30:00.5-08, 00:00:01+02}'),
    ('stamp', 'timestamp', 'timestamp ''1970-01-01'' + s * interval ''200 years''', '{1969-12-31 23:59:59.999999, 0001-01-01, 9999-12-31 23:59:59, infinity, -infinity}'),
    ('stamp0', 'timestamp(0)', 'timestamp ''1970-01-01'' + s * interval ''200 years''', '{infinity, -infinity}'),
    ('stamp3', 'timestamp(3)', 'timestamp ''1970-01-01'' + s * interval ''200 years''', '{1969-12-31 23:59:59.999}'),
    ('instant', 'timestamptz', 'timestamptz ''1970-01-01Z'' + s * interval ''200 years''', '{2020-01-01 00:00Z, 2020-01-01 12:00:00.5+02, 9999-12-31 23:59:59Z, infinity, -infinity}'),
    ('instant0', 'timestamptz(0)', 'timestamptz ''2000-01-01Z'' + s * interval ''50 years''', '{}'),
    ('instant3', 'timestamptz(3)', 'timestamptz ''2000-01-01Z'' + s * interval ''50 years''', '{2020-01-01 00:00Z}'),
    ('span', 'interval', 'make_interval(months => (s * 40)::int, days => (r * 50)::int, secs => (r * 1e5)::int)', '{0, 1 year 2 mons 3 days 04:05:06.78, -1 day +02:00, -00:00:01.5, 1000:00}'),
    ('one_bit', 'bit(1)', '(r < 0.5)::int', '{}'),
    ('bits', 'bit(12)', '(r * 4095)::int', '{000000000000, 000000000001, 100000000000}'),
    ('more_bits', 'varbit(20)', '(r * 1000)::int::bit(10)', '{1, 0000000011}'),
    ('place', 'point', 'point(s, r * 100)', '{"(1,2)"}'),
    ('address', 'inet', '''10.0.0.0''::inet + (r * 999)::int', '{::1, 10.1.0.0/16}'),
    ('network', 'cidr', '''10.1.0.0/16''', '{}'),
    ('hardware', 'macaddr', 'left(md5(r::text), 12)', '{}'),
    ('range', 'int4range', 'int4range(0, (r * 9)::int)', '{"(,5)"}'),
    ('days', 'daterange', 'daterange(''2020-01-01'', date ''2020-01-02'' + (r * 99)::int)', '{}'),
    ('ints', 'integer[]', 'ARRAY[s * 100, r * 100]', '{"{}", "{1,NULL}"}'),
    ('texts', 'text[]', 'ARRAY[md5(r::text), ''"[,'']', '{"{}", "{NULL,é}"}'),
    ('prices', 'numeric(6,2)[]', 'ARRAY[s * 999]', '{}'),
    ('doubles', 'float8[]', 'ARRAY[s, 1]', '{}'),
    ('flags', 'boolean[]', 'ARRAY[r < 0.5, true]', '{}'),
    ('uids', 'uuid[]', 'ARRAY[md5(r::text)]', '{}'),
    ('dates', 'date[]', 'ARRAY[date ''2000-01-01'' + (s * 9999)::int]', '{}'),
    ('stamps', 'timestamp[]', 'ARRAY[timestamp ''2000-01-01'' + s * interval ''9 years'']', '{}'),
    ('instants', 'timestamptz[]', 'ARRAY[timestamptz ''2000-01-01Z'' + s * interval ''9 years'']', '{}'),
    ('documents', 'jsonb[]', 'ARRAY[jsonb_build_object(''a'', r), ''[1]'']', '{}'),
    ('feelings', 'mood[]', '''{sad,ok}''', '{}');

DO $$ BEGIN
    EXECUTE (SELECT format('CREATE TABLE kinds (id integer PRIMARY KEY, %s)',
                           string_agg(format('%I %s', name, type), ', ' ORDER BY place)) FROM play.kind);
END $$;
CREATE TABLE pairs (n bigint NOT NULL DEFAULT 7, line smallint, name text, PRIMARY KEY (name, line));
CREATE TABLE dated (day date, at timestamptz(3), price numeric(8,2), uid uuid, PRIMARY KEY (day, at, price, uid));

-- SQL for a value of each kind, in their order.
CREATE FUNCTION play.values() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(format('(%s)::%s', CASE
        WHEN choice < 0.1 THEN 'NULL'
        WHEN choice < 0.6 AND edges <> '{}' THEN quote_literal(edges[1 + floor(r * cardinality(edges))::int])
        ELSE format('SELECT %s FROM (VALUES (%L::float8, %L::float8)) v(r, s)', drawn, r, s) END, type), ', ' ORDER BY place)
    FROM (SELECT *, random() AS choice, random() AS r, random() * 2 - 1 AS s FROM play.kind ORDER BY place) k
$$;

-- Inserts the rows from first to last. With "changes", it also updates and deletes some, and changes keys.
CREATE PROCEDURE play(first integer, last integer, changes boolean) LANGUAGE plpgsql AS $$
DECLARE
    names text := (SELECT string_agg(quote_ident(name), ', ' ORDER BY place) FROM play.kind);
    victim integer;
BEGIN
    FOR i IN first..last LOOP
        EXECUTE format('INSERT INTO kinds VALUES (%s, %s)', i, play.values());
        INSERT INTO pairs VALUES (i, i, (ARRAY['', 'k', 'é😀', E'"\\\n\x1f/'])[1 + i % 4]);
        INSERT INTO dated VALUES (date '2020-01-01' + i, timestamptz '2020-01-01Z' + i * interval '0.25s', i - 9.5, md5(i::text)::uuid);
        CONTINUE WHEN NOT changes;
        victim := 1 + floor(random() * i);
        CASE i % 4
        WHEN 0 THEN
            DELETE FROM kinds WHERE id = victim;
            DELETE FROM pairs WHERE line = victim;
            DELETE FROM dated WHERE day = date '2020-01-01' + victim;
        WHEN 1 THEN
            UPDATE kinds SET id = -i WHERE id = victim;
            UPDATE pairs SET line = -i WHERE line = victim;
            UPDATE dated SET price = price + 1000 WHERE day = date '2020-01-01' + victim;
        ELSE
            EXECUTE format('UPDATE kinds SET (%s) = (%s) WHERE id = %s', names, play.values(), victim);
            UPDATE pairs SET n = n + 1 WHERE line = victim;
        END CASE;
        IF random() < 0.5 THEN
            COMMIT;
        END IF;
    END LOOP;
END $$;
