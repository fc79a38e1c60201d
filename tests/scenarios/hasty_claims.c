/* Claims that do not wait for the disk, and the cases in which they must. The server's WAL writer
 * is frozen, so nothing reaches the disk but through a synchronous commit. */
#include "scenarios/roles.h"

#include <signal.h>

#define UNFLUSHED "pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn()"

static pid_t freeze_wal_writer(struct world *w)
{
    const char *query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'";
    const char *asleep = text("%s AND wait_event = 'WalWriterMain'", query);
    await(sql(w, query));
    pid_t pid = (pid_t)number(w, query);
    /* It must hold no lock. */
    for (signal_send(pid, SIGSTOP); uv_sleep(20), !sql(w, asleep); signal_send(pid, SIGSTOP)) {
        signal_send(pid, SIGCONT);
        uv_sleep(5);
    }
    return pid;
}

/* The server restarts by itself, without what it had not written. */
static void crash(struct world *w, pid_t wal_writer)
{
    signal_send(wal_writer, SIGKILL);
    await(!PQconsumeInput(w->db));
    await(PQping(w->postgres.url) == PQPING_OK);
    world_reconnect(w);
}

static struct process *start_asleep(struct world *w, const char *flags)
{
    struct process *sidecar = start(w, text("run %s", flags));
    insert(w, 3, 3);
    await(pending(w) == 0);
    await_asleep(w);
    return sidecar;
}

static bool has_claims(struct world *w, int64_t count)
{
    return number(w, "SELECT count(*) FROM pgcrier.claim") == count;
}

SCENARIO(a_crash_that_takes_a_claim_back_loses_nothing)
{
    const char *detour;
    struct proxy *kafka = kafka_proxy(w, &detour);
    stage_events(w, "", "");
    struct process *sidecar = start_asleep(w, detour);
    pid_t wal_writer = freeze_wal_writer(w);
    proxy_set(kafka, PROXY_STALL);
    /* Any other write between a commit and its read makes the claim wait after all. */
    int64_t claims = 0;
    for (bool flushed = true; flushed;) {
        assert_in_range(++claims, 1, 10);
        insert(w, 3, 3);
        const char *before = sql(w, "SELECT pg_current_wal_flush_lsn()");
        await(has_claims(w, claims));
        flushed = !holds(w, text("pg_current_wal_flush_lsn() = '%s' AND " UNFLUSHED, before));
    }
    signal_send(sidecar->pid, SIGSTOP);
    crash(w, wal_writer);
    assert_true(has_claims(w, claims - 1));
    signal_send(sidecar->pid, SIGCONT);
    proxy_set(kafka, PROXY_PASS);
    insert(w, 3, 3);
    assert_in_range(judge_delivered(w), 0, 3 * claims);
}

SCENARIO(a_row_that_is_not_durable_is_flushed_before_it_is_sent)
{
    stage_events(w, "", "");
    start_asleep(w, "");
    pid_t wal_writer = freeze_wal_writer(w);
    sql(w, "SET synchronous_commit = off");
    for (size_t rows = 4; rows <= 6; rows++) {
        insert(w, 1, 1);
        await(records(w, "@T").count == rows);
    }
    crash(w, wal_writer);
    assert_int_equal(number(w, "SELECT count(*) FROM outbox"), 6);
    judge_delivered(w);
}

SCENARIO(a_row_that_a_synchronous_standby_lacks_is_not_sent)
{
    stage_events(w, "", "");
    start_asleep(w, "");
    sql(w, "ALTER SYSTEM SET synchronous_standby_names = 'away'");
    sql(w, "SELECT pg_reload_conf(); SET synchronous_commit = local");
    await(holds(w, "current_setting('synchronous_standby_names') = 'away'"));
    uv_sleep(300);
    insert(w, 1, 1);
    await(holds(w, "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')"));
    assert_int_equal(records(w, "@T").count, 3);
    sql(w, "ALTER SYSTEM RESET synchronous_standby_names");
    sql(w, "SELECT pg_reload_conf()");
    judge_delivered(w);
}

SCENARIO(under_exactly_once_rows_are_sent_during_the_flush_and_committed_after_it)
{
    const char *detour;
    struct proxy *database = database_proxy(w, &detour);
    stage_events(w, "", "delivery: exactly-once");
    insert(w, 3, 3);
    start(w, text("run %s", detour));
    await(pending(w) == 0);
    await_asleep(w);
    pid_t wal_writer = freeze_wal_writer(w);
    rd_kafka_t *client =
        client_new(RD_KAFKA_PRODUCER, w->brokers, "isolation.level=read_uncommitted");
    proxy_trap(database, "SELECT pgcrier.fence(", PROXY_STALL);
    size_t committed;
    int64_t offsets;
    do {
        uv_sleep(100);
        committed = records(w, "@T").count;
        assert_in_range(committed, 3, 100);
        offsets = topic_size(client, w->topic, 3);
        insert(w, 10, 3);
        await(proxy_has_sprung(database) || pending(w) == 0);
    } while (!proxy_has_sprung(database));
    await(topic_size(client, w->topic, 3) >= offsets + 10);
    /* A commit would add a control record to each partition. */
    uv_sleep(500);
    assert_int_equal(topic_size(client, w->topic, 3), offsets + 10);
    rd_kafka_destroy(client);

    crash(w, wal_writer);
    assert_true(has_claims(w, 0));
    proxy_cut(database);
    proxy_set(database, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_server_that_hides_its_wal_position_gets_durable_claims)
{
    stage_events(w, "", "");
    make_sidecar_role(w, "sidecar");
    sql(w, "REVOKE EXECUTE ON FUNCTION pg_current_wal_flush_lsn() FROM PUBLIC");
    struct process *sidecar = start_asleep(w, as_role(w, "sidecar"));
    insert(w, 3, 3);
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), " error ");
    assert_lacks(log_of(sidecar), " warning ");
}
