/* Receipts lose nothing when ids come again, when they are lost themselves, or in old gaps. */
#include "scenarios/world.h"

#include <stdio.h>

#define WITH_IDS "INSERT INTO outbox (id, payload) OVERRIDING SYSTEM VALUE "
/* A restore brings rows back that the checker knows already. */
#define QUIETLY(statements)                                                                        \
    "SET session_replication_role = replica;" statements "; RESET session_replication_role"
#define RESTORE                                                                                    \
    QUIETLY("TRUNCATE outbox; INSERT INTO outbox OVERRIDING SYSTEM VALUE TABLE backup;"            \
            "SELECT setval('outbox_id_seq', coalesce(max(id), 1)) FROM backup")

/* Unlike pending(), this cannot be misled by a receipt. */
static bool all_have_arrived(struct world *w)
{
    struct verdict verdict = checker_run(w->db, w->brokers, w->topics);
    return !verdict.lost && !verdict.waiting;
}

static void await_settled(struct world *w)
{
    await(holds(w, "SELECT coalesce(bool_and(pgcrier.is_delivered('outbox', id)), true) FROM "
                   "(SELECT id FROM outbox ORDER BY id DESC LIMIT 1) last") &&
          holds(w, "NOT EXISTS (TABLE pgcrier.claim)") && all_have_arrived(w));
}

/* Each is followed by rows whose ids stay below the old ones, or go beyond them. */
static void play_accidents(struct world *w, bool running)
{
    static const struct {
        const char *sql;
        int rows;
    } ACCIDENTS[] = {
        {"TRUNCATE outbox RESTART IDENTITY", 400},
        {"TRUNCATE outbox RESTART IDENTITY", 350},
        {"DELETE FROM outbox; SELECT setval('outbox_id_seq', 1, false)", 700},
        {"DELETE FROM outbox WHERE id > 600; SELECT setval('outbox_id_seq', 600)", 20},
        {RESTORE, 800},
        {"DELETE FROM outbox; ALTER TABLE outbox ALTER id RESTART", 30},
        {"DELETE FROM outbox WHERE id = 7;" WITH_IDS "VALUES (7, '7'), (-5, '0')", 0},
    };
    stage_events(w, "", "poll_interval: 300ms");
    insert(w, 300, 5);
    command(w, 0, "run --drain");
    sql(w, "CREATE TABLE backup AS SELECT * FROM outbox WHERE false");
    if (running)
        start(w, "run");
    for (size_t i = 0; i < COUNT_OF(ACCIDENTS); i++) {
        if (i == 3)
            sql(w, "INSERT INTO backup SELECT * FROM outbox WHERE id <= 100");
        sql(w, ACCIDENTS[i].sql);
        insert(w, ACCIDENTS[i].rows, 5);
        if (!running && ACCIDENTS[i].rows)
            assert_int_equal(number(w, "SELECT pending FROM pgcrier.status()"), ACCIDENTS[i].rows);
        if (!running)
            command(w, 0, "run --drain");
        await_settled(w);
        assert_int_equal(judge(w).duplicates, 0);
    }
}

SCENARIO(ids_that_come_again_under_a_sidecar_are_sent_once_and_in_order)
{
    play_accidents(w, true);
}

SCENARIO(ids_that_came_again_without_a_sidecar_are_sent_once_and_in_order)
{
    play_accidents(w, false);
}

SCENARIO(a_table_that_is_made_anew_is_not_hidden_by_the_old_ones_receipts)
{
    stage_events(w, "", "poll_interval: 300ms");
    start(w, "run");
    insert(w, 300, 5);
    await_settled(w);
    sql(w,
        "CREATE TABLE fresh (LIKE outbox INCLUDING ALL); DROP TABLE outbox; DROP FUNCTION "
        "\"tell outbox\"; ALTER TABLE fresh RENAME TO outbox; UPDATE truth SET outbox = 'outbox'");
    checker_watch(w->db, "outbox", w->topic, false);
    insert(w, 400, 5);
    await(all_have_arrived(w));
    assert_int_equal(judge(w).duplicates, 0);
}

SCENARIO(lost_receipts_mean_resends_and_lost_progress_means_none)
{
    stage_events(w, "", "poll_interval: 300ms");
    start(w, "run");
    insert(w, 1000, 5);
    await(holds(w, "SELECT lower(open) = 1001 FROM pgcrier.progress"));
    sql(w, "DELETE FROM pgcrier.progress");
    insert(w, 10, 5);
    await(holds(w, "SELECT lower(open) = 1011 FROM pgcrier.progress"));
    assert_int_equal(judge_delivered(w), 0);
    sql(w, "DELETE FROM pgcrier.receipt WHERE last_id BETWEEN 256 AND 511");
    assert_int_equal(judge_delivered(w), 256);
    sql(w, "TRUNCATE pgcrier.receipt");
    assert_int_equal(judge_delivered(w), 256 + 1010);
}

/* How many entries of the outbox's index a look for pending rows goes over. */
static int64_t cost_of_a_look(struct world *w)
{
    const char *count = "SELECT pg_stat_get_xact_tuples_returned('outbox_pkey'::regclass)";
    sql(w, "BEGIN");
    int64_t before = number(w, count);
    sql(w, "SELECT pgcrier.status(), pgcrier.backlog('outbox', 9000000)");
    int64_t cost = number(w, count) - before;
    sql(w, "COMMIT");
    return cost;
}

SCENARIO(rows_behind_a_million_unused_ids_are_found_and_the_history_is_not_read)
{
    stage_events(w, "", "poll_interval: 300ms");
    start(w, "run");
    PGconn *late = db_connect(w->postgres.url);
    db_run(late, "BEGIN; INSERT INTO outbox (key, payload) VALUES ('late', '1')");
    sql(w,
        "BEGIN; INSERT INTO outbox (payload) SELECT '0' FROM generate_series(1, 20000); ROLLBACK;"
        "SELECT setval('outbox_id_seq', 1000000);" WITH_IDS
        "SELECT nextval('outbox_id_seq') + 0 * nextval('outbox_id_seq'), '2' FROM "
        "generate_series(1, 10000)");
    await(pending(w) == 0);
    await(holds(w, "SELECT NOT open @> 1019999::int8 AND open @> 1::int8 FROM pgcrier.progress"));
    db_run(late, "COMMIT; INSERT INTO outbox (key, payload) VALUES ('late', '2')");
    PQfinish(late);
    await(holds(w, "SELECT lower(open) > 1020000 FROM pgcrier.progress"));
    assert_in_range(cost_of_a_look(w), 0, 20);

    sql(w, WITH_IDS "VALUES (15000, '3'), (1010002, '3')");
    await(pending(w) == 0);
    sql(w, "DELETE FROM outbox WHERE "
           "id = 1015001;" WITH_IDS "VALUES (1015001, '4')");
    await(all_have_arrived(w));
    assert_int_equal(judge(w).duplicates, 0);
}

/* Only delivered rows are removed, so every event that was committed has to arrive. */
static const char *draw_accident(struct world *w, uint64_t *seed)
{
    long top = (long)number(w, "SELECT coalesce(max(id), 0) FROM outbox");
    long id = (long)draw(seed, (uint64_t)top + 1);
    long end = id + (long)draw(seed, 300);
    const char *sent = "pgcrier.is_delivered('outbox', id)";
    switch (draw(seed, 9)) {
    case 0:
        await_settled(w);
        return draw(seed, 2) ? "TRUNCATE outbox RESTART IDENTITY" : RESTORE;
    case 1:
        return text("DELETE FROM outbox WHERE id > %ld AND %s; SELECT setval('outbox_id_seq', %ld)",
                    id, sent, id + 1);
    case 2:
        return text("DELETE FROM outbox WHERE id BETWEEN %ld AND %ld AND %s", id, end, sent);
    case 3:
    case 4:
        return text(WITH_IDS
                    "SELECT i, '1' FROM generate_series(%ld, %ld, 3) i ON CONFLICT DO NOTHING",
                    id, end);
    case 5:
        return text("DELETE FROM pgcrier.receipt WHERE last_id BETWEEN %ld AND %ld", id, end);
    case 6:
        return draw(seed, 2) ? "DELETE FROM pgcrier.progress" : "VACUUM FULL outbox";
    case 7:
        return text("TRUNCATE backup; INSERT INTO backup SELECT * FROM outbox WHERE %s", sent);
    default:
        return "BEGIN; INSERT INTO outbox (payload) SELECT '0' FROM generate_series(1, 500) ON "
               "CONFLICT DO NOTHING; ROLLBACK";
    }
}

/* TEST_SEED chooses other operations. */
SCENARIO(no_series_of_accidents_makes_receipts_lose_a_row)
{
    const char *chosen = getenv("TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 10) : 1;
    stage_events(w, "", "poll_interval: 100ms\nbatch_size: 100");
    sql(w, "CREATE TABLE backup (LIKE outbox)");
    struct process *sidecar = start(w, "run");
    for (int step = 0; step < 40; step++) {
        sql(w, text("INSERT INTO outbox (payload) SELECT '1' FROM generate_series(1, %d) ON "
                    "CONFLICT DO NOTHING",
                    (int)draw(&seed, 300)));
        uv_sleep((unsigned)draw(&seed, 150));
        const char *accident = draw_accident(w, &seed);
        printf("%s\n", accident);
        bool down = draw(&seed, 5) == 0;
        if (down)
            process_end(sidecar, SIGKILL);
        sql(w, accident);
        if (down)
            sidecar = start(w, draw(&seed, 2) ? "run" : "run --delivery exactly-once");
    }
    await_settled(w);
    judge(w);
}

SCENARIO(a_drain_audits_a_history_that_takes_several_steps)
{
    configure(w, "table: outbox\nlayout: events\nsink: stdout");
    command(w, 0, "migrate");
    sql(w, WITH_IDS "SELECT 256 * i, '1' FROM generate_series(1, 5000) i");
    struct process *sidecar = start(w, "run");
    await(holds(w, "SELECT lower(open) > 256 * 5000 FROM pgcrier.progress"));
    stop(sidecar);
    sql(w, "DELETE FROM outbox WHERE id = 256 * 4900;" WITH_IDS
           "VALUES (256 * 4900, '2'), (256 * 4800 + 1, '2')");
    assert_int_equal(count_of(output_of(command(w, 0, "run --drain")), "\n"), 2);
}

/* Tends the receipts as an owner does, and returns whether the audit was urgent. */
static bool tend(struct world *w, bool starting)
{
    return holds(w,
                 text("SELECT t.reopened FROM pgcrier.outbox o, pgcrier.tend(o.outbox, o.mapping, "
                      "'outbox_id_seq', true, '1min', %s, false, true, 0, NULL) t",
                      starting ? "true" : "false"));
}

SCENARIO(a_takeover_repeats_the_audit_that_its_predecessor_made_of_an_emptied_table)
{
    stage_events(w, "", "");
    insert(w, 10, 2);
    command(w, 0, "run --drain");
    sql(w, "CREATE TABLE late AS TABLE pgcrier.receipt; TRUNCATE outbox RESTART IDENTITY");
    assert_true(tend(w, false));
    sql(w, "INSERT INTO pgcrier.receipt TABLE late");
    assert_true(tend(w, true));
    insert(w, 10, 2);
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
    assert_false(tend(w, true));
}
