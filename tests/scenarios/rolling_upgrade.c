/* From release 0.2.0, which tests/environment builds from the repository's history, and back. */
#include "scenarios/consuming.h"
#include "scenarios/reloading.h"

#include <stdio.h>

/* With leases this long, nothing here can pass by waiting for one to end. */
static const char SETTINGS[] =
    "lease: 1h\n"
    "outboxes:\n"
    "- {table: plain, layout: events, topic: '@T'}\n"
    "- {table: once, layout: events, topic: '@T_once', delivery: exactly-once}\n"
    "- {table: changes, topic: '@T_changes', entity: {capture: orders}}\n"
    "inboxes: [{table: inbox, topics: ['@T'], lease: 1h}]\n"
    "mirrors: [{table: copy, topic: '@T_changes', lease: 1h}]\n";
static const char *const OUTBOXES[] = {"plain", "once", "changes"};
static const char *const WRITES[] = {
    WRITE_EVENTS("plain"), WRITE_EVENTS("once"),
    "INSERT INTO orders VALUES (:n, 0) ON CONFLICT (id) DO UPDATE SET total = orders.total + 1"};

static struct process *start_old(struct world *w, const char *arguments)
{
    return start_program(w, setting("TEST_OLD_PGCRIER"), arguments);
}

static void stage(struct world *w)
{
    create_topic(w, "@T", 3, "");
    create_topic(w, "@T_once", 3, "");
    create_topic(w, "@T_changes", 3, "");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, total int)");
    configure(w, SETTINGS);
    assert_int_equal(process_wait(start_old(w, "migrate")), 0);
    checker_watch(w->db, "plain", w->topic, false);
    checker_watch(w->db, "once", expand(w, "@T_once"), false);
    checker_watch(w->db, "changes", expand(w, "@T_changes"), true);
}

static void write_one_of_each(struct world *w)
{
    for (size_t i = 0; i < COUNT_OF(WRITES); i++)
        sql(w, replace_all(replace_all(WRITES[i], ":n", "1000"), ":rows", "1"));
}

/* Waits until what is written now has come through every outbox, the inbox and the mirror. */
static void await_flow(struct world *w)
{
    write_one_of_each(w);
    for (size_t i = 0; i < COUNT_OF(OUTBOXES); i++) {
        const char *last = sql(w, text("SELECT max(id) FROM %s", OUTBOXES[i]));
        await(holds(w, text("SELECT published FROM %s WHERE id = %s", OUTBOXES[i], last)));
    }
    await(holds(w, "(SELECT count(*) FROM inbox WHERE aggregate_id = 'k1000') = "
                   "(SELECT count(*) FROM plain WHERE key = 'k1000')"));
    await(holds(w,
                "(SELECT to_jsonb(copy) -> 'total' FROM copy WHERE pgcrier_entity_id = '1000') = "
                "(SELECT to_jsonb(total) FROM orders WHERE id = 1000)"));
}

static void judge_all(struct world *w)
{
    for (size_t i = 0; i < COUNT_OF(OUTBOXES); i++)
        await(pending_in(w, OUTBOXES[i]) == 0);
    await(copy_is_equal(w, "total"));
    await(holds(w, "(SELECT count(*) FROM inbox) >= (SELECT count(*) FROM plain)"));
    assert_true(holds(w, "ARRAY(SELECT idempotency_key FROM inbox ORDER BY 1) = "
                         "ARRAY(SELECT event_id::text FROM plain ORDER BY 1)"));
    assert_int_equal(judge(w).waiting, 0);
    assert_int_equal(records(w, "@T_once").count, number(w, "SELECT count(*) FROM once"));
}

static void play_rolling(struct world *w)
{
    stage(w);
    struct process *old[] = {start_old(w, "run"), start_old(w, "run")};
    struct writers *writers[COUNT_OF(WRITES)];
    for (size_t i = 0; i < COUNT_OF(WRITES); i++)
        writers[i] = writers_start((struct writing){w->postgres.url, 2, WRITES[i], .keys = 50,
                                                    .most_rows = 10, .pause_ms = 5, .seed = i});
    await_flow(w);

    struct process *first = start(w, "run");
    await(logged(first, "done: bring schema pgcrier from version 6"));
    await_flow(w);
    assert_true(
        holds(w, text("SELECT bool_and(split_part(owner, ':', 2) = '%d') FROM (SELECT owner "
                      "FROM pgcrier.lease UNION ALL SELECT owner FROM pgcrier.feed) o",
                      first->pid)));
    stop(old[0]);
    struct process *second = start(w, "run");
    await(logged(second, "publishing"));
    stop(old[1]);
    await_flow(w);
    for (size_t i = 0; i < COUNT_OF(WRITES); i++)
        assert_unharmed(writers_stop(writers[i]));
    judge_all(w);
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.failure"), 0);
    stop(first);
    stop(second);
}

/* Behind a pooler nothing shows that a sidecar has gone, so its leases would be waited out. */
static void play_unwatched(struct world *w)
{
    stage(w);
    struct process *old = start_old(w, "run");
    await_flow(w);
    process_end(old, SIGKILL);
    sql(w, "UPDATE pgcrier.lease SET watched = false; UPDATE pgcrier.feed SET watched = false;"
           "UPDATE pgcrier.sidecar SET watched = false, expires_at = now() + '1h'");
    struct process *sidecar = start(w, "run");
    await_flow(w);
    assert_lacks(log_of(sidecar), "handing over");
    judge_all(w);
    stop(sidecar);
}

static void play_back(struct world *w)
{
    stage(w);
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "done: capture public.orders"));
    await_flow(w);
    /* An outbox that the new release has made has receipts, which 0.2.0 does not know. */
    const char *later = "outboxes:\n- {table: later, layout: events, topic: '@T_later'";
    create_topic(w, "@T_later", 1, "");
    reload_well(w, sidecar, replace_all(SETTINGS, "outboxes:", text("%s}", later)));
    checker_watch(w->db, "later", expand(w, "@T_later"), false);
    sql(w, "INSERT INTO later (payload) VALUES ('1')");
    await(pending_in(w, "later") == 0);
    stop(sidecar);
    rewrite_settings(w, SETTINGS);
    struct process *refused = start_old(w, "run");
    assert_int_not_equal(process_wait(refused), 0);
    assert_has(log_of(refused), "version");

    write_one_of_each(w);
    rewrite_settings(w, replace_all(SETTINGS, "outboxes:", text("%s, progress: column}", later)));
    command(w, 0, "run --drain");
    command(w, 0, "uninstall");
    rewrite_settings(w, replace_all(SETTINGS, "outboxes:", text("%s}", later)));
    assert_int_equal(process_wait(start_old(w, "migrate")), 0);
    struct process *old = start_old(w, "run");
    await_flow(w);
    sql(w, "INSERT INTO later (payload) VALUES ('2')");
    await(pending_in(w, "later") == 0);
    judge_all(w);
    assert_int_equal(judge(w).duplicates, 0);
    stop(old);
}

static void tell_not_run(void)
{
    puts("[ NOT RUN  ] the upgrade from 0.2.0: this checkout lacks that release's commit");
}

#define UPGRADE_SCENARIO(name, play)                                                               \
    static void name(void **state)                                                                 \
    {                                                                                              \
        play(*state);                                                                              \
    }                                                                                              \
    static struct test test_##name = {#name, __FILE__, name, NULL};

UPGRADE_SCENARIO(a_rolling_upgrade_under_load_loses_nothing_and_fails_no_write, play_rolling)
UPGRADE_SCENARIO(an_upgrade_does_not_wait_for_the_old_leases, play_unwatched)
UPGRADE_SCENARIO(an_upgrade_is_taken_back_by_draining_and_uninstalling, play_back)

__attribute__((constructor)) static void register_upgrades(void)
{
    const char *old = getenv("TEST_OLD_PGCRIER");
    if (!old || !*old) {
        atexit(tell_not_run);
        return;
    }
    test_register(&test_a_rolling_upgrade_under_load_loses_nothing_and_fails_no_write);
    test_register(&test_an_upgrade_does_not_wait_for_the_old_leases);
    test_register(&test_an_upgrade_is_taken_back_by_draining_and_uninstalling);
}
