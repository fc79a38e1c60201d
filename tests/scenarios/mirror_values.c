/* A mirror holds exactly its source's values, and verify tells when it does not. */
#include "scenarios/consuming.h"

static void assert_differing(struct world *w, int count)
{
    assert_has(output_of(command(w, count > 0, "verify --json --table copy --source orders")),
               text("\"differing\":%d,", count));
}

static void stage_odd_values(struct world *w)
{
    sql(w, "CREATE TYPE pair AS (z int, a text)");
    stage_orders(
        w,
        "j json, b jsonb, a int[], js json[], t text, pair pair, c char(3), f float8, n numeric");
    sql(w, "INSERT INTO orders (id, j) VALUES (1, '{\"a\": \"\\u0000\"}'), (2, '\"\\u0000\"'), "
           "(3, '\"\\u00e9\\/\"'), (4, '[\"\\ud800\"]'), (5, 'null'), (6, ' 1 '), (7, NULL), "
           "(8, '{\"a\":1,  \"a\":2}'), (9, '\"\\\\u0000\"');"
           "INSERT INTO orders (id, b) VALUES (10, 'null'), (11, '{\"a\":null}'), (12, '\"x\"');"
           "INSERT INTO orders (id, a) VALUES (13, '[0:1]={1,2}'), (14, '{{1,2},{3,NULL}}'), (15, "
           "'{}');"
           "INSERT INTO orders (id, js) VALUES (16, ARRAY['[1]', 'null', NULL, "
           "'\"\\u0000\"']::json[]);"
           "INSERT INTO orders (id, t, j) VALUES (17, '\\u0000', '\"\\u0000\"'), (18, '', NULL);"
           "INSERT INTO orders (id, pair, c, f, n) VALUES (19, (1, 'x'), 'a', '-0', 1.10)");
    command(w, 0, "run --drain");
}

SCENARIO(a_mirror_holds_the_values_that_json_cannot)
{
    stage_odd_values(w);
    assert_true(copy_is_equal(w, "j, b, a, js, t, to_jsonb(pair), c, f, n"));
    assert_differing(w, 0);
}

SCENARIO(a_mirror_holds_values_of_the_rarer_built_in_types_and_their_arrays)
{
    static const char *const VALUES[][2] = {{"interval day to second(3)", "-1 day 2.5 s"},
                                            {"timetz(2)", "03:04:05.67+09"},
                                            {"timestamptz", "0044-03-15 12:00+00 BC"},
                                            {"date", "infinity"},
                                            {"money", "-1.5"},
                                            {"numeric", "NaN"},
                                            {"real", "1e-40"},
                                            {"bytea", "\\x00ff"},
                                            {"varbit(9)", "101"},
                                            {"box", "(1,1),(0,0)"},
                                            {"point", "(1.5,2)"},
                                            {"inet", "::1/64"},
                                            {"tsvector", "a:1 b"},
                                            {"int4range", "empty"},
                                            {"nummultirange", "{[1.0,2)}"},
                                            {"xml", "<a>b</a>"},
                                            {"txid_snapshot", "1:2:"},
                                            {"pg_lsn", "0/1"},
                                            {"jsonpath", "$.a"},
                                            {"oid", "7"},
                                            {"name", "a b"},
                                            {"\"char\"", "x"},
                                            {"boolean", "t"},
                                            {"tid", "(1,2)"}};
    struct buffer definitions = {0};
    struct buffer names = {0};
    struct buffer values = {0};
    for (size_t i = 0; i < COUNT_OF(VALUES); i++) {
        const char *type = VALUES[i][0];
        buffer_format(&definitions, ", c%zu %s, a%zu %s[]", i, type, i, type);
        buffer_format(&names, ", c%zu, a%zu", i, i);
        buffer_format(&values, ", '%s', ARRAY['%s'::%s, NULL]", VALUES[i][1], VALUES[i][1], type);
    }
    stage_orders(w, keep(buffer_take(&definitions)) + 1);
    sql(w, text("INSERT INTO orders VALUES (1%s); INSERT INTO orders VALUES (2)",
                keep(buffer_take(&values))));
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, keep(buffer_take(&names)) + 1));
    assert_differing(w, 0);
}

SCENARIO(verify_tells_apart_all_that_differs)
{
    stage_odd_values(w);
    static const char *const CHANGES[] = {"j = '{\"a\": \"\\u0001\"}' WHERE id = 1",
                                          "j = NULL WHERE id = 5",
                                          "j = '1' WHERE id = 6",
                                          "j = 'null' WHERE id = 7",
                                          "j = '{\"a\":2}' WHERE id = 8",
                                          "b = NULL WHERE id = 10",
                                          "b = '{}' WHERE id = 11",
                                          "a = '{1,2}' WHERE id = 13",
                                          "a = NULL WHERE id = 15",
                                          "t = NULL WHERE id = 18",
                                          "n = 1.1 WHERE id = 19",
                                          "pgcrier_entity_id = 'é' WHERE id = 2"};
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++)
        sql(w, text("UPDATE copy SET %s", CHANGES[i]));
    assert_differing(w, COUNT_OF(CHANGES) + 1);
}

SCENARIO(verify_counts_many_differences_exactly)
{
    stage_orders(w, "n int");
    sql(w, "INSERT INTO orders SELECT i, i FROM generate_series(1, 30000) i");
    command(w, 0, "run --drain");
    sql(w, "DELETE FROM copy WHERE id <= 20000; UPDATE copy SET n = 0 WHERE id > 29000; INSERT "
           "INTO copy SELECT -i, 0 FROM generate_series(1, 500) i");
    assert_has(output_of(command(w, 1,
                                 text("verify --json --table copy --source orders --source-url %s",
                                      w->postgres.url))),
               "\"rows\":10500,\"source_rows\":30000,\"differing\":21500,");
}

static void repair(struct world *w)
{
    command(w, 0, "run --drain");
    process_wait(start(w, "verify --repair --table outbox"));
    command(w, 0, "run --drain");
    assert_differing(w, 0);
}

SCENARIO(a_mirror_follows_changes_of_type_without_rounding_or_stopping)
{
    stage_orders(w, "price numeric(6,2), name varchar(3), code int, at timestamp(0), tags int[], "
                    "doc json, ratio real, flag text, bits bit(2)");
    sql(w, "INSERT INTO orders SELECT i, 1.23, 'abc', i, '2027-01-02 03:04:05', '{1}', '{\"b\":1, "
           "\"a\":2}', 0.1, 'yes', '10' FROM generate_series(1, 20) i");
    command(w, 0, "run --drain");
    sql(w,
        "ALTER TABLE orders ALTER price TYPE numeric(12,5), ALTER name TYPE varchar(9), "
        "ALTER code TYPE uuid USING md5(code::text)::uuid, ALTER at TYPE timestamptz, "
        "ALTER tags TYPE numeric[], ALTER doc TYPE jsonb, ALTER ratio TYPE float8, "
        "ALTER flag TYPE boolean USING flag::boolean, ALTER bits TYPE bit(3) USING '101';"
        "INSERT INTO orders VALUES (21, 1.23456, 'abcdefghi', gen_random_uuid(), now(), '{1.5}', "
        "'[]', 0.1, false, '111')");
    command(w, 0, "run --drain");
    assert_string_equal(sql(w, "SELECT price || name FROM copy WHERE id = 21"), "1.23456abcdefghi");
    assert_differing(w, 20);
    repair(w);
    assert_true(copy_is_equal(w, "price::float8, name, code, pg_typeof(code), at, tags, doc, "
                                 "pg_typeof(doc), ratio, flag, bits"));
}

SCENARIO(a_mirror_equals_its_source_after_a_rename_a_default_and_a_drop_are_repaired)
{
    stage_orders(w, "before int, doomed text");
    sql(w, "INSERT INTO orders SELECT i, i, 'x' FROM generate_series(1, 20) i");
    command(w, 0, "run --drain");
    sql(w, "ALTER TABLE orders DROP doomed; UPDATE orders SET before = 0 WHERE id = 1");
    command(w, 0, "run --drain");
    assert_differing(w, 19);
    sql(w, "ALTER TABLE orders RENAME before TO after; ALTER TABLE orders ADD fresh int DEFAULT 7");
    repair(w);
    assert_true(copy_is_equal(w, "after, fresh"));
    assert_int_equal(number(w, "SELECT count(before) + count(doomed) FROM copy"), 0);
}
