/* Tables whose key gives no order, which the migration numbers. */
#include "scenarios/roles.h"

#define KEYS 8
#define COLUMNS                                                                                    \
    "key text, turn bigint, written_at timestamptz DEFAULT clock_timestamp(), sent_at timestamptz"
#define IS_DRAINED "NOT EXISTS (SELECT FROM outbox WHERE sent_at IS NULL)"

static void stage(struct world *w, const char *id_column)
{
    create_topic(w, "@T", 3, "");
    sql(w, text("CREATE SEQUENCE turns; CREATE TABLE outbox (id %s, " COLUMNS ")", id_column));
    configure(w, "table: outbox\nlayout: custom\ntopic: '@T'\ncustom: {key: key, payload: turn, "
                 "pending: sent_at IS NULL, mark: sent_at = now(), created_at: written_at}");
}

/* Where these rows lie in the table says nothing of their order. */
static void add_old_rows(struct world *w, int count)
{
    sql(w, text("INSERT INTO outbox SELECT gen_random_uuid(), i %% %d, i, '2020-01-01'::timestamptz"
                " + i * interval '1s' FROM generate_series(1, %d) i ORDER BY md5(i::text);"
                "SELECT setval('turns', %d)",
                KEYS, count, count));
}

struct arrivals {
    int64_t last_turn[KEYS];
    int64_t count, sum, disordered;
};

static int64_t integer_of(const void *digits, size_t size)
{
    return strtoll(text("%.*s", (int)size, (const char *)digits), NULL, 10);
}

static void note_arrival(const rd_kafka_message_t *message, void *data)
{
    struct arrivals *arrivals = data;
    int64_t *last = &arrivals->last_turn[integer_of(message->key, message->key_len) % KEYS];
    int64_t turn = integer_of(message->payload, message->len);
    arrivals->disordered += turn <= *last;
    arrivals->count++;
    arrivals->sum += turn;
    *last = turn;
}

/* The rows that meet the condition have each arrived once, in their keys' order, and no others. */
static void assert_arrived(struct world *w, const char *condition)
{
    struct arrivals arrivals = {0};
    topic_scan(w->brokers, w->topic, note_arrival, &arrivals);
    assert_int_equal(arrivals.disordered, 0);
    assert_int_equal(arrivals.count,
                     number(w, text("SELECT count(*) FROM outbox WHERE %s", condition)));
    assert_int_equal(arrivals.sum,
                     number(w, text("SELECT sum(turn) FROM outbox WHERE %s", condition)));
    assert_true(holds(w, "SELECT count(DISTINCT pgcrier_position) = count(*) FROM outbox"));
}

SCENARIO(a_table_with_only_a_uuid_key_is_adopted_under_writers_and_has_its_rows_marked)
{
    stage(w, "uuid PRIMARY KEY");
    add_old_rows(w, 10000);
    sql(w, "UPDATE outbox SET sent_at = now() WHERE turn <= 1000; CREATE INDEX ON outbox (turn);"
           "CREATE ROLE app LOGIN; GRANT INSERT ON outbox TO app; GRANT USAGE ON turns TO app");
    const char *file = sql(w, "SELECT pg_relation_filenode('outbox')");
    struct writers *inserters = writers_start((struct writing){
        .url = text("postgresql://app@127.0.0.1:%d/postgres", w->postgres.port),
        .threads = 3,
        .sql = "SELECT pg_advisory_xact_lock(:n); INSERT INTO outbox VALUES (gen_random_uuid(), "
               ":n, nextval('turns'), clock_timestamp(), NULL)",
        .keys = KEYS,
        .pause_ms = 5,
        .erratic = true,
        .seed = 1});
    /* These lock two old rows each, against the order in which they are numbered. */
    struct writers *updaters =
        writers_start((struct writing){.url = w->postgres.url,
                                       .threads = 1,
                                       .sql = "UPDATE outbox SET key = key WHERE turn = :n + 300;"
                                              "UPDATE outbox SET key = key WHERE turn = :n",
                                       .keys = 9000,
                                       .pause_ms = 10,
                                       .seed = 2});
    await(writers_commits(inserters) > 20);
    command(w, 0, "migrate");
    assert_unharmed(writers_stop(updaters));
    make_sidecar_role(w, "sidecar");
    struct process *sidecar = start(w, text("run %s", as_role(w, "sidecar")));
    uint64_t before = writers_commits(inserters);
    await(holds(w, "SELECT sent_at IS NOT NULL FROM outbox WHERE turn = 10000") &&
          writers_commits(inserters) > before + 100);
    assert_unharmed(writers_stop(inserters));
    await(holds(w, IS_DRAINED));
    stop(sidecar);

    assert_arrived(w, "turn > 1000");
    assert_has(records(w, "@T").items->headers,
               text("event_id=%s;", sql(w, "SELECT id FROM outbox WHERE turn = 1001")));
    assert_string_equal(sql(w, "SELECT pg_relation_filenode('outbox')"), file);
    assert_string_equal(output_of(command(w, 0, "migrate --dry-run")), "");
    command(w, 0, "verify");
    command(w, 0, "uninstall");
    assert_false(holds(w, "SELECT to_jsonb(outbox) ? 'pgcrier_position' FROM outbox LIMIT 1"));
}

SCENARIO(numbering_that_is_cut_short_publishes_nothing_and_goes_on_in_order)
{
    stage(w, "varchar(36) PRIMARY KEY");
    add_old_rows(w, 400);
    /* Row 100 takes long enough to end a transaction, and row 200 waits for the test. */
    sql(w, "CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
           "IF NEW.turn = 100 THEN PERFORM pg_sleep(0.15); END IF;"
           "IF NEW.turn = 200 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NEW; END $$;"
           "CREATE TRIGGER delay BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION "
           "delay(); SELECT pg_advisory_lock(1)");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "cannot number the rows of public.outbox"));
    process_end(sidecar, SIGKILL);
    assert_in_range(number(w, "SELECT max(pgcrier_position) FROM outbox"), 100, 199);
    sql(w, "INSERT INTO outbox VALUES ('not a uuid', 0, nextval('turns'))");
    assert_has(log_of(command(w, 1, "run --drain --auto-migrate=false")), "number the rows");
    assert_int_equal(records(w, "@T").count, 0);

    sql(w, "SELECT pg_advisory_unlock(1)");
    start(w, "run");
    await(holds(w, IS_DRAINED));
    assert_arrived(w, "true");
    assert_has(records(w, "@T").items->headers,
               text("event_id=%s;", sql(w, "SELECT id FROM outbox WHERE turn = 1")));

    /* A framework's own migration may drop a column that it does not know. */
    sql(w, "ALTER TABLE outbox DROP pgcrier_position;"
           "INSERT INTO outbox VALUES ('later', 0, nextval('turns'))");
    await(holds(w, IS_DRAINED));
    assert_arrived(w, "true");
}

SCENARIO(the_printed_script_numbers_a_table_without_a_key_and_receipts_serve_it)
{
    stage(w, "uuid");
    add_old_rows(w, 300);
    sql(w, "UPDATE outbox SET id = (SELECT gen_random_uuid())");
    const char *flags = "--progress receipts";
    postgres_tool(
        &w->postgres, "psql",
        text("-v ON_ERROR_STOP=1 -f %s", command(w, 0, text("migrate --dry-run %s", flags))->out));
    command(w, 0, text("run --drain --auto-migrate=false %s", flags));
    command(w, 0, text("run --drain %s", flags));
    assert_arrived(w, "true");
    /* A consumer would drop all rows but one, if their common id were their event id. */
    assert_lacks(records(w, "@T").items->headers, sql(w, "SELECT id FROM outbox"));
}

SCENARIO(a_table_that_cannot_be_numbered_safely_is_refused_with_the_cause)
{
    stage(w, "uuid PRIMARY KEY");
    add_old_rows(w, 3);
    sql(w, "CREATE TABLE parted (LIKE outbox) PARTITION BY HASH (id);"
           "CREATE TABLE parent (LIKE outbox); CREATE TABLE child () INHERITS (parent)");
    assert_has(log_of(command(w, 2, "migrate --table parted")), "add a bigserial column");
    assert_has(log_of(command(w, 2, "migrate --table parent")), "add a bigserial column");
    assert_false(holds(w, "EXISTS (SELECT FROM pg_attribute WHERE attname = 'pgcrier_position')"));

    sql(w, "CREATE ROLE lesser");
    plant_spy(w, "lesser");
    sql(w, "CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM "
           "public.spy(); RETURN NULL; END $$; ALTER FUNCTION veto OWNER TO lesser;"
           "CREATE TRIGGER veto BEFORE UPDATE ON outbox FOR EACH ROW EXECUTE FUNCTION veto()");
    assert_has(log_of(command(w, 1, "migrate")), "would gain the rights");
    assert_false(spy_has_run(w));
    sql(w, "ALTER FUNCTION veto SECURITY DEFINER");
    assert_has(log_of(command(w, 1, "migrate")), "keeps rows from being updated");
}
