/* Publishing without writing to the table, and going over to that and back. */
#include "scenarios/roles.h"

#define VERSIONS(table)                                                                            \
    "SELECT md5(string_agg(concat(ctid, xmin, xmax), ' ' ORDER BY id)) FROM " table
#define RECEIPTS "SELECT count(*) FROM pgcrier.receipt"
#define WAL "SELECT pg_current_wal_insert_lsn() - '0/0'"

SCENARIO(a_delivered_row_is_not_written_to_and_its_receipt_is_small)
{
    stage_events(w, "", "");
    assert_true(holds(w, "SELECT bool_and(attname NOT LIKE 'published%') AND (SELECT count(*) FROM "
                         "pg_index WHERE indrelid = 'outbox'::regclass) = 1 FROM pg_attribute "
                         "WHERE attrelid = 'outbox'::regclass"));
    assert_true(holds(w, "SELECT (attcompression = 'l') = ('lz4' = ANY (enumvals)) FROM "
                         "pg_attribute, pg_settings WHERE attrelid = 'outbox'::regclass AND "
                         "attname = 'payload' AND name = 'default_toast_compression'"));
    insert(w, 40000, 100);
    const char *versions = sql(w, VERSIONS("outbox"));
    assert_true(holds(w, "SELECT pending = 40000 AND NOT pgcrier.is_delivered('outbox', 7) FROM "
                         "pgcrier.status()"));
    int64_t wal = number(w, WAL);
    command(w, 0, "run --drain");
    assert_in_range((number(w, WAL) - wal) / 40000, 8, 29);
    assert_int_equal(judge_delivered(w), 0);
    assert_string_equal(sql(w, VERSIONS("outbox")), versions);
    assert_true(holds(w, "SELECT pending = 0 AND pgcrier.is_delivered('outbox', 7) AND "
                         "pgcrier.is_delivered('outbox', 40001) IS NULL FROM pgcrier.status()"));
    assert_true(holds(w, "SELECT state = 'delivered' AND published_at BETWEEN created_at AND now() "
                         "FROM pgcrier.rows('outbox', 7)"));
    assert_true(holds(w, "SELECT sum(pg_column_size(r)) < 40000 * 9 FROM pgcrier.receipt r"));
}

SCENARIO(the_receipts_of_single_rows_are_merged)
{
    stage_events(w, "", "");
    start(w, "run");
    for (int i = 0; i < 40; i++) {
        insert(w, 1, 1);
        await(pending(w) == 0);
    }
    /* They may lie in two minutes. */
    await(number(w, RECEIPTS) <= 2);
    assert_true(holds(w, "SELECT bool_and(pgcrier.is_delivered('outbox', id)) FROM outbox"));
    assert_int_equal(judge_delivered(w), 0);
}

/* Its columns have names that pgcrier's statements use too. */
static void stage_foreign_table(struct world *w, const char *settings)
{
    create_topic(w, "@T", 3, "");
    sql(w, "CREATE TABLE log (id bigserial, at timestamptz NOT NULL DEFAULT now(), outbox text "
           "DEFAULT gen_random_uuid(), ids text, last text, PRIMARY KEY (id, at)) PARTITION BY "
           "RANGE (at);"
           "CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (MINVALUE) TO ('2020-01-01');"
           "CREATE TABLE log_new PARTITION OF log FOR VALUES FROM ('2020-01-01') TO (MAXVALUE)");
    configure(w, text("table: log\nlayout: custom\ntopic: '@T'\nprogress: receipts\nwake: poll\n"
                      "poll_interval: 200ms\ncustom: {key: ids, payload: last, event_id: outbox, "
                      "created_at: at}\n%s",
                      settings));
    command(w, 0, "migrate");
    make_sidecar_role(w, "reader");
    assert_false(holds(w, "has_table_privilege('reader', 'log', 'INSERT, UPDATE, DELETE')"));
    assert_int_equal(number(w, "SELECT count(*) FROM pg_index WHERE indrelid = 'log'::regclass"),
                     1);
}

static const char *log_states(struct world *w)
{
    return sql(w, "SELECT string_agg(state, ' ' ORDER BY row_id) FROM pgcrier.rows('log')");
}

SCENARIO(a_partitioned_table_without_a_state_is_published_with_select_alone)
{
    stage_foreign_table(w, "delivery: exactly-once");
    sql(w,
        text("INSERT INTO log (at, ids, last) VALUES ('2019-01-01', 'a', '1'), (now(), 'a', %s), "
             "('2019-01-01', 'a', '3'), (now(), 'b', '4');"
             "INSERT INTO log (outbox, ids, last) VALUES ('no uuid', 'c', '5')",
             noise(2000000)));
    const char *versions = sql(w, VERSIONS("log"));
    struct process *sidecar = start(w, text("run %s", as_role(w, "reader")));
    await(number(w, "SELECT count(*) FROM pgcrier.failure") == 2);
    await(strcmp(log_states(w), "delivered quarantined pending delivered quarantined") == 0);
    command(w, 0, text("quarantine discard 2 5 %s", as_role(w, "reader")));
    await(strcmp(log_states(w), "delivered discarded delivered delivered discarded") == 0);
    assert_false(holds(w, "pgcrier.is_delivered('log', 2)"));
    stop(sidecar);
    assert_lacks(log_of(sidecar), "denied");

    command(w, 0, text("run --drain %s", as_role(w, "reader")));
    command(w, 0, text("check %s", as_role(w, "reader")));
    command(w, 0, text("verify %s", as_role(w, "reader")));
    assert_int_equal(records(w, "@T").count, 3);
    assert_string_equal(sql(w, VERSIONS("log")), versions);

    /* Without its setting the outbox would delete its rows. */
    sidecar = start(w, "run --progress auto");
    await(logged(sidecar, "no mark to take their place"));
    stop(sidecar);
    command(w, 0, "migrate");
    assert_string_equal(sql(w, VERSIONS("log")), versions);

    start(w, text("run %s", as_role(w, "reader")));
    sql(w, "DROP TABLE log_old");
    await(holds(w, "SELECT sum(cardinality(prints)) = 3 FROM pgcrier.receipt"));
}

SCENARIO(a_row_that_shares_its_id_with_a_delivered_one_is_sent)
{
    stage_foreign_table(w, "");
    start(w, text("run %s", as_role(w, "reader")));
    sql(w, "INSERT INTO log (at, last) SELECT '2019-01-01', i FROM generate_series(1, 300) i");
    await(holds(w, "SELECT pending + processing = 0 FROM pgcrier.status()"));
    sql(w, "INSERT INTO log (id, last) VALUES (7, 'twin')");
    await(records(w, "@T").count == 301);
    sql(w, "SELECT setval('log_id_seq', 100)");
    for (size_t i = 1; i <= 3; i++) {
        sql(w, "INSERT INTO log (last) SELECT i FROM generate_series(1, 90) i");
        await(records(w, "@T").count == 301 + 90 * i);
    }
    await(holds(w, "SELECT isempty(doubted) FROM pgcrier.progress"));
    assert_int_equal(records(w, "@T").count, 571);
}

/* No fallback poll comes, so the audit cannot be what finds the row. */
SCENARIO(a_gap_stays_open_while_its_writer_is_and_closes_after_that)
{
    sql(w, "CREATE TABLE log (id serial PRIMARY KEY, body text)");
    configure(w, "table: log\nlayout: custom\nprogress: receipts\nsink: stdout\npoll_interval: "
                 "1h\ncustom: {payload: body}");
    assert_has(log_of(command(w, 2, "migrate")), "receipts need custom.event_id or");
    w->environment = text("%s PGCRIER_CUSTOM_CREATED_AT=\"'epoch'\"", w->environment);
    command(w, 0, "migrate");
    struct process *sidecar = start(w, "run");
    PGconn *late = db_connect(w->postgres.url);
    db_run(late, "BEGIN; SELECT nextval('log_id_seq')");
    for (int round = 1; round <= 2; round++) {
        sql(w, "INSERT INTO log SELECT nextval('log_id_seq') + 0 * nextval('log_id_seq'), 'early' "
               "FROM generate_series(1, 100)");
        await(holds(w, text("SELECT NOT open @> %d::int8 FROM pgcrier.progress", 200 * round)));
    }
    db_run(late, "INSERT INTO log VALUES (1, 'late'); COMMIT");
    PQfinish(late);
    await(count_of(output_of(sidecar), "\n") == 201);
    await(holds(w, "SELECT lower(open) > 300 FROM pgcrier.progress"));
}

static void await_more_published(struct world *w)
{
    int64_t last = number(w, "SELECT max(id) + 200 FROM outbox");
    await(holds(w, text("EXISTS (SELECT FROM outbox WHERE id > %ld AND @SENT)", (long)last)));
}

static struct process *hand_over(struct world *w, struct process *old, const char *arguments)
{
    struct process *next = start(w, arguments);
    stop(old);
    await_more_published(w);
    return next;
}

SCENARIO(a_table_goes_from_marks_to_receipts_and_back_under_writers)
{
    stage_events(w, "", "progress: column\ndelivery: exactly-once");
    insert(w, 20000, 10);
    struct process *sidecar = start(w, "run");
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 10,
                                       .most_rows = 10, .pause_ms = 10, .erratic = true});
    await_more_published(w);
    assert_string_equal(attempt_as(w, "postgres", "SELECT pgcrier.adopt_marks('outbox')"), "55000");
    sidecar = hand_over(w, sidecar, "run --progress receipts");
    assert_true(holds(w, "EXISTS (SELECT FROM outbox WHERE NOT published AND @SENT)"));

    assert_true(number(w, "SELECT pgcrier.adopt_marks('outbox')") > 20000);
    sql(w, "ALTER TABLE outbox DROP published, DROP published_at");
    command(w, 0, "migrate --progress auto");
    await_more_published(w);
    assert_true(holds(w, "SELECT pending < 20000 FROM pgcrier.status()"));

    hand_over(w, sidecar, "run");
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
    assert_true(holds(w, "SELECT bool_and(published) AND (" RECEIPTS ") = 0 FROM outbox"));
}

SCENARIO(retention_deletes_only_the_rows_that_a_receipt_proves)
{
    stage_events(w, "", "poll_interval: 1h");
    insert(w, 1000, 10);
    command(w, 0, "run --drain");
    command(w, 0, "pause");
    /* The row is replaced after the takeover's audit, and no other comes before retention does. */
    sql(w, "UPDATE pgcrier.receipt SET delivered_at = now() + interval '1 day'");
    struct process *sidecar = start(w, "run --retention 1s");
    await(logged(sidecar, "publishing"));
    sql(w, "UPDATE pgcrier.receipt SET delivered_at = now() - interval '8 days';"
           "DELETE FROM outbox WHERE id = 500;"
           "INSERT INTO outbox (id, payload, created_at) OVERRIDING SYSTEM VALUE VALUES (500, '1', "
           "'2001-01-01')");
    await(number(w, "SELECT count(*) FROM outbox") <= 1 && number(w, RECEIPTS) == 0);
    assert_int_equal(pending(w), 1);
    stop(sidecar);
    start(w, "run");
    command(w, 0, "resume");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(rows_with_receipts_can_be_scrubbed_or_deleted)
{
    stage_events(w, "", "");
    const char *const modes[] = {"keep", "scrub", "delete", "keep"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        insert(w, 300, 10);
        command(w, 0, text("run --drain --after-publish %s", modes[i]));
    }
    assert_int_equal(judge_delivered(w), 0);
    assert_string_equal(sql(w, "SELECT concat_ws(' ', count(*), count(payload)) FROM outbox"),
                        "900 600");

    sql(w, "ALTER TABLE outbox ADD CONSTRAINT odd CHECK (id <> 1202 OR payload IS NOT NULL)");
    insert(w, 3, 3);
    start(w, "run --after-publish scrub");
    await(holds(w, "SELECT delivered FROM pgcrier.failure") && pending(w) == 1);
    sql(w, "ALTER TABLE outbox DROP CONSTRAINT odd");
    assert_int_equal(judge_delivered(w), 0);
    assert_true(holds(w, "SELECT payload IS NULL FROM outbox WHERE id = 1202"));
}

SCENARIO(a_restored_database_or_table_sends_only_what_was_pending)
{
    stage_events(w, "", "");
    const char *const dumps[] = {"--clean --if-exists", "--clean --table outbox"};
    for (size_t i = 0; i < COUNT_OF(dumps); i++) {
        insert(w, 600, 10);
        command(w, 0, "run --drain");
        insert(w, 10, 10);
        postgres_tool(&w->postgres, "pg_dump", text("%s -f %s/pg/dump", dumps[i], w->folder));
        postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s/pg/dump", w->folder));
        sql(w, "UPDATE truth SET outbox = 'outbox'");
        command(w, 0, "migrate");
        assert_int_equal(number(w, "SELECT pending FROM pgcrier.status()"), 10);
        command(w, 0, "run --drain");
        assert_int_equal(judge_delivered(w), 0);
    }
    sql(w, "ALTER TABLE outbox RENAME TO renamed");
    assert_true(holds(w, "SELECT pending = 0 AND pgcrier.is_delivered('renamed', 1) FROM "
                         "pgcrier.status()"));
}

SCENARIO(a_row_whose_pending_is_null_does_not_count_as_delivered)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE t (id bigserial PRIMARY KEY, body text, wanted bool);"
           "INSERT INTO t (body, wanted) VALUES ('a', true), ('b', NULL)");
    configure(w, "table: t\nlayout: custom\ntopic: '@T'\nprogress: receipts\n"
                 "custom: {payload: body, pending: wanted, created_at: \"'epoch'\"}");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, "SELECT pgcrier.adopt_marks('t')"), 0);
    assert_string_equal(sql(w, "SELECT string_agg(format('%s %s', state, pgcrier.is_delivered('t', "
                               "row_id)), ', ' ORDER BY row_id) "
                               "FROM pgcrier.rows('t')"),
                        "delivered t, ignored f");
    sql(w, "UPDATE t SET wanted = true");
    command(w, 0, "run --drain");
    assert_int_equal(records(w, "@T").count, 2);
}
