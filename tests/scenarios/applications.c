/* The programs in deploy/examples, each under a role that has only what docs/examples.md gives it.
 * tests/environment has built those that need it. */
#include "scenarios/roles.h"

#define EXAMPLES SOURCE_DIR "/deploy/examples"
#define PYTHON "/usr/bin/python3 -B "

/* The topic of shop.yaml would be shared by all scenarios, so a copy names this one's. */
static void stage_shop(struct world *w)
{
    create_topic(w, "@T", 1, "");
    configure(w, replace_all(file_read(EXAMPLES "/shop.yaml"), "orders", "'@T'"));
    postgres_tool(&w->postgres, "psql", "-v ON_ERROR_STOP=1 -f " EXAMPLES "/shop.sql");
    command(w, 0, "migrate");
    grant_as(w, "shop", "application");
    grant_as(w, "bookkeeper", "worker");
}

static const char *connected_as(const struct world *w, const char *role, const char *line)
{
    return text("LC_ALL=C.UTF-8 PGHOST=127.0.0.1 PGPORT=%d PGUSER=%s PGDATABASE=postgres "
                "PGSSLMODE=disable 'JDBC_URL=jdbc:postgresql://127.0.0.1:%d/postgres?user=%s' %s",
                w->postgres.port, role, w->postgres.port, role, line);
}

/* As one word for process_start(). */
static const char *quoted(const char *word)
{
    return text("'%s'", replace_all(word, "'", "'\\''"));
}

static void assert_writes_atomically(struct world *w, const char *program)
{
    const char *customer = "Zo\xc3\xab'); --\"\\ %s $1 ? :x";
    stage_shop(w);
    /* The second order fails at its commit, when its event has been written. */
    sql(w, "ALTER TABLE orders ADD CONSTRAINT one_each UNIQUE (customer) DEFERRABLE INITIALLY "
           "DEFERRED");
    const char *stem = text("%s/pgexample", w->folder);
    process_run(AS_ME, stem, connected_as(w, "shop", text("%s 7 %s", program, quoted(customer))));
    w->helper = process_start(AS_ME, stem,
                              connected_as(w, "shop", text("%s 8 %s", program, quoted(customer))));
    assert_int_equal(process_wait(&w->helper), 1);
    assert_has(log_of(&w->helper), "one_each");
    assert_int_equal(number(w, "SELECT last_value FROM outbox_id_seq"), 2);
    assert_true(holds(w, "SELECT orders.xmin = outbox.xmin FROM orders, outbox"));
    assert_string_equal(sql(w, "SELECT customer FROM orders"), customer);

    command(w, 0, "run --drain --table outbox");
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 1);
    assert_string_equal(got.items->key.data, "7");
    assert_true(holds(
        w, text("SELECT to_jsonb(orders) = $json$%s$json$ FROM orders", got.items->value.data)));
}

SCENARIO(the_django_example_writes_its_event_in_the_business_transaction)
{
    assert_writes_atomically(w, PYTHON EXAMPLES "/django/manage.py place_order");
}

SCENARIO(the_django_examples_tests_get_an_outbox_and_read_its_json_back)
{
    const char *line = text("'PATH=" BINARY_DIR ":%s' " PYTHON EXAMPLES
                            "/django/manage.py test --noinput --keepdb shop",
                            setting("PATH"));
    const char *stem = text("%s/pgexample", w->folder);
    /* With psycopg 3 at hand Django would use that, which the example does not ask for. */
    const char *hiding = folder_make(text("%s/hiding", w->folder));
    file_write(text("%s/psycopg.py", hiding), "raise ImportError\n");
    process_run(AS_ME, stem,
                connected_as(w, "postgres",
                             text("'PYTHONPATH=%s:%s' %s", hiding, setting("PYTHONPATH"), line)));
    assert_has(file_read(text("%s.log", stem)), "Ran 3 tests");
    assert_null(sql(w, "SELECT to_regclass('outbox')"));
    process_run(AS_ME, stem, connected_as(w, "postgres", line));
}

SCENARIO(the_sqlalchemy_example_writes_its_event_in_the_business_transaction)
{
    assert_writes_atomically(w, PYTHON EXAMPLES "/sqlalchemy/place_order.py");
}

SCENARIO(the_node_postgres_example_writes_its_event_in_the_business_transaction)
{
    assert_writes_atomically(w, text("node '%s/place-order.js'", setting("TEST_NODE_EXAMPLE")));
}

SCENARIO(the_go_example_writes_its_event_in_the_business_transaction)
{
    assert_writes_atomically(w, text("'%s/placeorder'", setting("TEST_GO_EXAMPLE")));
}

SCENARIO(the_jdbc_example_writes_its_event_in_the_business_transaction)
{
    const char *folder = setting("TEST_JDBC_EXAMPLE");
    assert_writes_atomically(w, text("java -XX:TieredStopAtLevel=1 -cp '%s/target/classes:%s/"
                                     "target/dependency/*' PlaceOrder",
                                     folder, folder));
}

SCENARIO(the_python_worker_handles_each_message_once_and_in_order)
{
    stage_shop(w);
    insert(w, 200, 5);
    command(w, 0, "run --drain --table outbox");
    command(w, 0, "replay --table outbox --id 1-50");
    command(w, 0, "run --drain --table inbox");
    /* The first tries at messages 20 and 21 fail: in the handler, and by losing the lease. */
    sql(w, "CREATE SEQUENCE tries_20; CREATE SEQUENCE tries_21;"
           "CREATE FUNCTION upset() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN "
           "IF NEW.payload ->> 'n' = '20' THEN PERFORM 1 / (nextval('tries_20') - 1); END IF;"
           "IF NEW.payload ->> 'n' = '21' THEN IF nextval('tries_21') = 1 THEN UPDATE inbox SET "
           "claim_token = gen_random_uuid() WHERE idempotency_key = NEW.key; END IF; END IF;"
           "RETURN NULL; END $$;"
           "CREATE TRIGGER upset AFTER INSERT ON ledger FOR EACH ROW EXECUTE FUNCTION upset()");
    struct process workers[2];
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        workers[i] = process_start(
            AS_ME, text("%s/pgworker%zu", w->folder, i),
            connected_as(w, "bookkeeper", PYTHON EXAMPLES "/python-worker/worker.py"));
    await(number(w, "SELECT count(*) FROM inbox WHERE state = 'processed'") == 200 &&
          number(w, "SELECT count(*) FROM pg_stat_activity WHERE usename = 'bookkeeper'") == 2);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        assert_int_equal(process_end(&workers[i], SIGTERM), 0);

    assert_string_equal(sql(w, "SELECT string_agg(concat(event_id, key, payload::jsonb), ' ' "
                               "ORDER BY key, id) FROM outbox"),
                        sql(w, "SELECT string_agg(concat(key, aggregate, payload), ' ' "
                               "ORDER BY aggregate, turn) FROM ledger"));
    assert_string_equal(sql(w, "SELECT string_agg(concat(payload ->> 'n', '/', attempt), ' ' ORDER "
                               "BY sequence) FROM inbox WHERE attempt > 0"),
                        "20/1 21/1");
}
