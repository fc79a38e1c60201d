/* Outboxes that the application has locked, or made slow, leave the others alone. */
#include "scenarios/world.h"

#define LOCKED_OUTBOXES 20
/* A lease that is not renewed for this long ends. */
#define LEASE "3s"

static void lock_the_others(struct world *w, const char *settings)
{
    const char *others = "";
    const char *alter = "BEGIN;";
    for (int i = 0; i < LOCKED_OUTBOXES; i++) {
        others = text("%s  - {table: other%d, poll_interval: 100ms}\n", others, i);
        alter = text("%s ALTER TABLE other%d ADD COLUMN note text;", alter, i);
    }
    create_topic(w, "@T", 3, "");
    configure(w, text("layout: events\ntopic: '@T'\nlease: " LEASE "\n%s\noutboxes:\n"
                      "  - {table: outbox}\n%s",
                      settings, others));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    struct process *sidecar = start(w, "run");
    await(number(w, "SELECT count(owner) FROM pgcrier.lease") == LOCKED_OUTBOXES + 1);
    insert(w, 1, 1);
    await(pending(w) == 0);

    PGconn *application = db_connect(w->postgres.url);
    db_run(application, alter);
    await(holds(w, "EXISTS (SELECT FROM pg_locks WHERE NOT granted)"));
    for (uint64_t until = timer_now() + 5000; timer_now() < until; uv_sleep(100)) {
        insert(w, 1, 1);
        await_within(HEALTHY_ROW_MS, pending(w) == 0);
        assert_true(holds(w, "SELECT bool_and(expires_at > now()) FROM pgcrier.lease"));
    }
    db_run(application, "COMMIT");
    PQfinish(application);
    assert_int_equal(judge_delivered(w), 0);
    sql(w, "INSERT INTO other7 (payload) VALUES ('1')");
    await(holds(w, "pgcrier.is_delivered('other7', 1)"));
    stop(sidecar);
}

SCENARIO(locked_outboxes_hold_up_no_other_and_no_lease)
{
    lock_the_others(w, "");
}

SCENARIO(locked_outboxes_hold_up_no_other_on_a_single_connection)
{
    lock_the_others(w, "pool_size: 1");
}

SCENARIO(outboxes_with_slow_triggers_hold_up_no_other)
{
    const char *others = "";
    const char *slow_down = "CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS "
                            "'BEGIN PERFORM pg_sleep(20); RETURN NULL; END';";
    for (int i = 0; i < 6; i++) {
        others = text("%s  - {table: other%d}\n", others, i);
        slow_down = text("%s CREATE TRIGGER nap AFTER UPDATE ON other%d EXECUTE FUNCTION nap();"
                         "INSERT INTO other%d (payload) VALUES ('1');",
                         slow_down, i, i);
    }
    create_topic(w, "@T", 3, "");
    configure(
        w, text("layout: events\nprogress: column\ntopic: '@T'\noutboxes:\n  - {table: outbox}\n%s",
                others));
    command(w, 0, "migrate");
    sql(w, slow_down);
    struct process *sidecar = start(w, "run");
    await(number(w, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") >= 3);
    for (int i = 0; i < 5; i++, uv_sleep(100)) {
        insert(w, 1, 1);
        await_within(HEALTHY_ROW_MS, pending(w) == 0);
    }
    sql(w, "CREATE OR REPLACE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN "
           "NULL; END';"
           "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    for (int i = 0; i < 6; i++)
        await(holds(w, text("pgcrier.is_delivered('other%d', 1)", i)));
    stop(sidecar);
}
