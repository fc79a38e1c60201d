/* Exactly-once delivery when the database has been copied, or a marker has gone. */
#include "scenarios/world.h"

#define EPOCH "SELECT epoch FROM pgcrier.lease"
#define WRITE_COPY                                                                                 \
    "INSERT INTO outbox (topic, key, payload) SELECT '@T-copy', 'k' || i, '1' FROM "               \
    "generate_series(1, 5) i"
#define ROUNDS 8

static void stage_original(struct world *w)
{
    create_topic(w, "@T-copy", 1, "");
    w->topics = "";
    stage_events(w, "", "delivery: exactly-once");
    insert(w, 5, 5);
    command(w, 0, "run --drain");
}

/* Both databases publish in turn. Returns how many epochs that cost them together. */
static int64_t publish_both(struct world *w, const char *url, int rounds)
{
    PGconn *copy = db_connect(url);
    int64_t before = number(w, EPOCH) + strtoll(db_run(copy, EPOCH), NULL, 10);
    for (int i = 0; i < rounds; i++) {
        insert(w, 5, 5);
        await(pending(w) == 0);
        db_run(copy, expand(w, WRITE_COPY));
        await(*db_run(copy, text("SELECT bool_and(%s) FROM outbox",
                                 checker_sent(copy, "outbox"))) == 't');
    }
    int64_t after = number(w, EPOCH) + strtoll(db_run(copy, EPOCH), NULL, 10);
    PQfinish(copy);
    return after - before;
}

static void run_beside(struct world *w, const char *url, int settling_rounds)
{
    struct process *sidecars[] = {start(w, "run"), start(w, text("run --database-url %s", url))};
    await(logged(sidecars[0], "publishing") && logged(sidecars[1], "publishing"));
    publish_both(w, url, settling_rounds);
    assert_int_equal(publish_both(w, url, ROUNDS), 0);
    assert_int_equal(judge_delivered(w), 0);
    assert_int_equal(records(w, "@T-copy").count, 5 * (settling_rounds + ROUNDS));
    stop(sidecars[1]);
}

static const char *url_of(const struct world *w, const char *database)
{
    return replace_all(text("%s!", w->postgres.url), "postgres!", database);
}

SCENARIO(a_database_made_from_a_template_has_an_identity_of_its_own)
{
    stage_original(w);
    await(number(w, "SELECT count(*) FROM pg_stat_activity WHERE datname = 'postgres'") == 1);
    sql(w, "CREATE DATABASE copy TEMPLATE postgres");
    run_beside(w, url_of(w, "copy"), 0);
    assert_true(holds(w, "SELECT identity IS NULL FROM pgcrier.lease"));
}

SCENARIO(a_physical_copy_that_runs_beside_its_original_takes_a_new_identity)
{
    stage_original(w);
    struct postgres clone = postgres_make_standby(text("%s/clone", w->folder), &w->postgres);
    postgres_start(&clone);
    PGconn *db = db_connect(clone.url);
    db_run(db, "SELECT pg_promote()");
    PQfinish(db);
    run_beside(w, clone.url, 3);
    postgres_crash(&clone);
}

SCENARIO(a_promoted_standby_keeps_the_identity)
{
    stage_original(w);
    struct postgres standby = postgres_make_standby(text("%s/standby", w->folder), &w->postgres);
    postgres_crash(&w->postgres);
    w->postgres = standby;
    postgres_start(&w->postgres);
    world_reconnect(w);
    sql(w, "SELECT pg_promote()");
    insert(w, 5, 5);
    command(w, 0, text("run --drain --database-url %s", standby.url));
    assert_true(holds(w, "SELECT identity IS NULL FROM pgcrier.lease"));
    assert_int_equal(judge_delivered(w), 0);
}

/* Commits one transaction to two topics, and kills the sidecar before it has settled. */
static void leave_a_committed_claim(struct world *w)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    create_topic(w, "@T-first", 1, "");
    stage_events(w, "", "delivery: exactly-once\npool_size: 1");
    insert(w, 3, 3);
    command(w, 0, "run --drain");
    struct process *sidecar = start(w, text("run %s", detour));
    await(logged(sidecar, "publishing"));
    proxy_trap(proxy, "DELETE FROM pgcrier.claim WHERE id", PROXY_STALL);
    sql(w,
        "INSERT INTO outbox (topic, key, payload) VALUES ('@T-first', 'a', '1'), (NULL, 'b', '2')");
    await(proxy_has_sprung(proxy));
    await(records(w, "@T").count == 4);
    process_end(sidecar, SIGKILL);
    proxy_set(proxy, PROXY_DOWN);
    assert_int_equal(pending(w), 2);
}

SCENARIO(a_marker_that_goes_with_its_topic_causes_no_duplicate_on_another)
{
    leave_a_committed_claim(w);
    topic_delete(w->brokers, expand(w, "@T-first"));
    uv_sleep(500);
    topic_create(w->brokers, expand(w, "@T-first"), 1, "");
    command(w, 0, "run --drain");
    assert_int_equal(records(w, "@T").count, 4);
}

SCENARIO(a_restored_dump_finds_its_open_claims_on_the_topics)
{
    leave_a_committed_claim(w);
    postgres_tool(&w->postgres, "pg_dump", text("-f %s/dump.sql", w->folder));
    sql(w, "CREATE DATABASE restored");
    postgres_tool(&w->postgres, "psql",
                  text("-v ON_ERROR_STOP=1 -c '\\c restored' -f %s/dump.sql", w->folder));
    struct process *drain =
        command(w, 0, text("run --drain --database-url %s", url_of(w, "restored")));
    assert_has(log_of(drain), "1 of 1 claimed rows are on it");
    assert_int_equal(records(w, "@T").count, 4);
    assert_int_equal(records(w, "@T-first").count, 1);
}
