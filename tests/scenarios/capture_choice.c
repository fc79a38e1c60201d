/* Choosing what leaves the database: include, mask, where, skip_unchanged, and captured columns in
 * keys, topics and headers. */
#include "scenarios/capturing.h"

#include "scenarios/roles.h"

/* RFC 4231, test case 2. */
#define KEY "Jefe"
#define MESSAGE "what do ya want for nothing?"
#define DIGEST "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"

static const char *key_file(struct world *w, const char *contents)
{
    const char *path = text("%s/mask key's file", w->folder);
    file_write(path, contents);
    return text("mask_key_file: \"%s\"", path);
}

/* Each record as its key and its change. */
static const char *summary(struct world *w, const char *topic)
{
    struct received_list got = records(w, topic);
    const char *all = "";
    for (size_t i = 0; i < got.count; i++)
        all = text("%s%s%s %.7s", all, i ? "; " : "", got.items[i].key.data,
                   strstr(got.items[i].headers, "change_type=") + strlen("change_type="));
    return all;
}

SCENARIO(a_masked_value_never_leaves_the_database)
{
    sql(w, "CREATE ROLE app; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app;"
           "ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO app");
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, email text, pins int[])",
                  text("mask: {email: hmac, pins: redact}, old_state: true, %s",
                       key_file(w, "\xef\xbb\xbf" KEY "\r\n")));
    expect_changes(w, "INSERT INTO t VALUES (1, '" MESSAGE "', '[0:0]={4711}'), (2, NULL, NULL)",
                   "Created 1 {'id':1,'email':'" DIGEST "','pins':'***'}; "
                   "Created 2 {'id':2,'email':null,'pins':null}");
    assert_string_equal(attempt_as(w, "app", "TABLE pgcrier_capture.mask_key"), "42501");
    assert_string_equal(attempt_as(w, "app", "SELECT pgcrier.capture_hmac('', 'x')"), "42501");
    assert_false(holds(w, "EXISTS (SELECT FROM pg_proc WHERE prosrc ~ '" KEY "|4a656665')"));
    command(w, 0, "snapshot");
    sql(w, "UPDATE t SET id = id; ALTER TABLE t RENAME email TO mail; UPDATE t SET id = id + 2");
    assert_has(log_of(command(w, 2, "migrate")), "entity.mask names column email");
    sql(w, "ALTER TABLE t RENAME mail TO email; ALTER TABLE t ALTER pins TYPE text; TRUNCATE t");
    assert_true(holds(w, "SELECT count(*) = 10 AND count(*) FILTER (WHERE state::text ~ '" DIGEST
                         "') = 5 AND NOT bool_or(o::text ~ 'nothing|[{,]4711') FROM outbox o"));

    /* With another key every masked row differs from its last event. */
    sql(w, "INSERT INTO t VALUES (9, 'a')");
    command(w, 0, "verify --repair");
    key_file(w, "A key of more than the sixty-four bytes that one block of SHA-256 holds");
    start(w, "run");
    await(has_gap(w));
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 1 Updated and 0 Deleted");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier_capture.mask_key"), 1);
}

SCENARIO(a_printed_migration_holds_no_key_and_captures_the_tables_that_match)
{
    sql(w,
        "CREATE TABLE a (id int PRIMARY KEY, email text); CREATE TABLE b (LIKE a INCLUDING ALL)");
    configure(w, text("table: outbox\n%s\nentity: {capture: '?', mask: {email: hmac}}",
                      key_file(w, KEY "\n")));
    const char *script = output_of(command(w, 0, "migrate --dry-run"));
    assert_lacks(script, KEY);
    file_write(text("%s/script.sql", w->folder), script);
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s/script.sql", w->folder));
    expect_changes(w, "INSERT INTO b VALUES (1, '" MESSAGE "')",
                   "Created 1 {'id':1,'email':'" DIGEST "'}");
    assert_has(log_of(command(w, 0, "migrate --dry-run")), "nothing is due");
}

SCENARIO(only_the_included_columns_are_published_whatever_they_are_called)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, note text, ssn text)",
                  "include: [id, note]");
    expect_changes(w,
                   "ALTER TABLE t ADD pin int DEFAULT 7; INSERT INTO t VALUES (1, 'a', 'secret')",
                   "Created 1 {'id':1,'note':'a'}");
    assert_false(has_gap(w));
    expect_changes(
        w,
        "ALTER TABLE t RENAME note TO memo; ALTER TABLE t RENAME ssn TO note; UPDATE t SET pin = 1",
        "Updated 1 {'id':1,'memo':'a'}");
    assert_has(log_of(command(w, 2, "migrate")), "has been renamed to memo");
    expect_changes(w, "ALTER TABLE t DROP memo; UPDATE t SET pin = 2", "Updated 1 {'id':1}");
    assert_has(log_of(command(w, 2, "migrate")), "another column than the one that was included");
    assert_has(status_of(w), "its capture is broken");
}

SCENARIO(a_row_is_created_when_it_enters_the_filter_and_deleted_when_it_leaves)
{
    stage_capture(w,
                  "CREATE TABLE t (id int PRIMARY KEY, change int, ssn text, slots int[]);"
                  "INSERT INTO t VALUES (8, 1, '1'), (9, 1, '0'), (10, 1, 'secret')",
                  "where: 'ssn::int > 0 -- of customers', exclude: ssn, skip_unchanged: true");
    expect_changes(
        w, "INSERT INTO t VALUES (1, 1, '0'), (2, 1, NULL); UPDATE t SET change = 2 WHERE id < 3",
        "");
    expect_changes(w, "UPDATE t SET ssn = '1' WHERE id = 1",
                   "Created 1 {'id':1,'change':2,'slots':null}");
    expect_changes(w, "UPDATE t SET ssn = '2', change = 2 WHERE id = 1", "");
    expect_changes(
        w, "UPDATE t SET slots = '{1}' WHERE id = 1; UPDATE t SET slots = '[0:0]={1}' WHERE id = 1",
        "Updated 1 {'id':1,'change':2,'slots':[1]}; Updated 1 {'id':1,'change':2,'slots':[1]}");
    expect_changes(
        w, "UPDATE t SET id = 3, ssn = '0', change = 666 WHERE id = 1; DELETE FROM t WHERE id < 4",
        "Deleted 1 {'id':1,'change':2,'slots':[1]}");
    assert_false(has_gap(w));

    /* An error neither fails a write or a snapshot, nor lets the value out. */
    assert_lacks(log_of(command(w, 0, "snapshot")), "secret");
    assert_string_equal(take_changes(w), "Created 8 {\"id\":8,\"change\":1,\"slots\":null}");
    expect_changes(w, "UPDATE t SET ssn = 'secret' WHERE id = 8",
                   "Deleted 8 {'id':8,'change':1,'slots':null}");
    assert_has(status_of(w), "entity.where raised an error");
    assert_lacks(status_of(w), "secret");
    expect_changes(w, "ALTER TABLE t RENAME ssn TO tax; UPDATE t SET tax = '1' WHERE id = 9",
                   "Created 9 {'id':9,'change':1,'slots':null}");
    sql(w, "ALTER TABLE t RENAME tax TO ssn");
    assert_has(output_of(command(w, 0, "verify --repair")), "1 Created, 0 Updated and 0 Deleted");
    assert_false(has_gap(w));
    take_changes(w);
    expect_changes(w, "ALTER TABLE t DROP ssn; INSERT INTO t VALUES (11)", "");
    assert_true(has_gap(w));
}

SCENARIO(a_filter_runs_no_code_of_the_tables_owner)
{
    sql(w, "CREATE ROLE app");
    plant_spy(w, "app");
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, kind text); ALTER TABLE t OWNER TO app",
                  "where: \"length(kind) = 1\"");
    assert_string_equal(
        attempt_as(
            w, "app",
            "CREATE TYPE e AS ENUM ('x', 'xx'); ALTER TABLE t ALTER kind TYPE e USING 'x';"
            "CREATE FUNCTION s(e) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT public.spy()';"
            "CREATE CAST (e AS text) WITH FUNCTION s AS IMPLICIT;"
            "INSERT INTO t VALUES (1, 'x'), (2, 'xx')"),
        "");
    assert_string_equal(take_changes(w), "Created 1 {\"id\":1,\"kind\":\"x\"}");
    command(w, 0, "verify --repair");
    assert_has(log_of(command(w, 2, "migrate --entity-where \"public.s('x') = kind\"")),
               "is not built in");
    assert_false(spy_has_run(w));
}

SCENARIO(settings_that_could_let_out_too_much_are_refused)
{
    static const char *const CASES[][2] = {
        {"entity: {capture: t, mask: {emial: redact}}", "entity.mask names column emial"},
        {"entity: {capture: 't*', mask: {emial: redact}}", "entity.mask names column emial"},
        {"entity: {capture: t, mask: {email: hmac}}", "needs mask_key_file"},
        {"entity: {capture: t, mask: {email: hmac}, mask_key_file: /dev/null}", "is empty"},
        {"entity: {capture: t, mask: {email: rot13}}", "is not one of hmac, redact"},
        {"entity: {capture: t, mask: {id: redact}}", "part of the key"},
        {"entity: {capture: t, include: [email]}", "leaves out column id"},
        {"entity: {capture: t, include: [id, nope]}", "entity.include names column nope"},
        {"entity: {capture: t, where: nope}", "entity.where does not fit"},
        {"entity: {capture: t, where: id}", "must be type boolean"},
        {"entity: {capture: t, where: 'random() < 1'}", "the row alone"},
        {"entity: {capture: t, where: 'id IN (SELECT 1)'}", "subquery"},
        {"entity: {capture: t, exclude: email}\nkey: '{state.email}'", "which is excluded"},
        {"entity: {capture: t, include: id}\nheaders: {to: state.email}", "leaves out"},
        {"entity: {capture: t}\nkey: '{state.nope}'", "names column nope"},
        {"entity: {capture: t}\ntopic: '{state.email}.{change_type}'", "not {change_type}"},
        {"entity: {capture: 'tenant_.*.t'}", "is not a pattern"},
        {"entity: {where: 'true'}", "need entity.capture"},
    };
    sql(w, "CREATE TABLE t (id int PRIMARY KEY, email text)");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        configure(w, text("table: outbox\n%s", CASES[i][0]));
        assert_has(log_of(command(w, 2, "migrate")), CASES[i][1]);
    }
    assert_false(holds(w, "EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 't'::regclass)"));
}

SCENARIO(a_row_whose_topic_or_key_changes_is_deleted_from_the_old_one)
{
    create_topic(w, "@T.eu", 2, "");
    create_topic(w, "@T.us", 2, "");
    sql(w, "CREATE TABLE t (id int PRIMARY KEY, region text, customer text, n int)");
    configure(w, "table: outbox\ntopic: '@T.{state.region}'\nkey: 'c{state.customer}'\n"
                 "after_publish: delete\nentity: {capture: t}");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO t VALUES (1, 'eu', 'a'), (2, 'eu', NULL); UPDATE t SET n = 1 WHERE id = 1;"
           "UPDATE t SET customer = 'b' WHERE id = 1; ALTER TABLE t RENAME region TO zone;"
           "UPDATE t SET zone = 'us' WHERE id = 1; ALTER TABLE t RENAME zone TO region");
    command(w, 0, "run --drain");
    const char *before = "ca Created; 2 Created; ca Updated; ca Deleted; cb Created; cb Deleted";
    assert_string_equal(summary(w, "@T.eu"), before);
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 1 Updated and 0 Deleted");

    /* No row and no event names topic us any more. */
    sql(w, "ALTER TABLE t DISABLE TRIGGER USER; UPDATE t SET region = 'eu', n = 2");
    assert_has(output_of(command(w, 0, "verify --repair")), "1 Created, 1 Updated and 1 Deleted");
    command(w, 0, "run --drain");
    assert_string_equal(summary(w, "@T.us"), "cb Created; cb Updated; cb Deleted");
    assert_string_equal(summary(w, "@T.eu"), text("%s; 2 Updated; cb Created", before));
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 0 Updated and 0 Deleted");
}

SCENARIO(headers_carry_columns_and_the_writers_context_and_a_transaction_has_one_correlation_id)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE t (id int PRIMARY KEY, email text)");
    configure(w, "table: outbox\ntopic: '@T'\n"
                 "headers: {to: state.email, place: '{schema}/{table}/{state.ID}'}\n"
                 "entity: {capture: t, mask: {email: redact}, context: {traceparent: app.trace}}");
    command(w, 0, "migrate");
    sql(w, "SET LOCAL app.trace = '00-ab-cd-01'; INSERT INTO t VALUES (1, 'secret');"
           "DO 'BEGIN UPDATE t SET id = 2; EXCEPTION WHEN OTHERS THEN NULL; END'; TRUNCATE t");
    sql(w, "INSERT INTO t VALUES (3, NULL)");
    assert_string_equal(sql(w, "SELECT array_agg(n ORDER BY n) FROM (SELECT count(*) FROM outbox "
                               "WHERE correlation_id::text ~ '^.{14}4.{4}[89ab]' GROUP BY "
                               "correlation_id) c(n)"),
                        "{1,4}");
    command(w, 0, "run --drain");
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 5);
    assert_has(got.items[0].headers, "to=***;place=public/t/1;traceparent=00-ab-cd-01;");
    assert_has(got.items[3].headers, "to=***;place=public/t/2;traceparent=00-ab-cd-01;");
    assert_has(got.items[4].headers, "place=public/t/3;");
    assert_lacks(got.items[4].headers, "to=");
    assert_lacks(got.items[4].headers, "traceparent");

    command(w, 0, "migrate --format raytree");
    sql(w, "INSERT INTO t VALUES (4), (5)");
    assert_int_equal(number(w, "SELECT count(DISTINCT correlation_id) FROM outbox"), 4);
}
