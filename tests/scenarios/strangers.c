/* A role with no grants can take any advisory lock, and can notify. None of that may matter. */
#include "scenarios/world.h"

#define SIDECAR_LOCKS                                                                              \
    "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory' AND mode = "      \
    "'ShareLock' AND application_name = 'pgcrier'"
#define DOORBELL "1885823858, 'outbox'::regclass::oid::int4"

static PGconn *stranger(struct world *w)
{
    if (!holds(w, "to_regrole('stranger') IS NOT NULL"))
        sql(w, "CREATE ROLE stranger LOGIN");
    return db_connect(replace_all(w->postgres.url, "postgres@", "stranger@"));
}

static const char *presence_key(struct world *w)
{
    return sql(w, "SELECT classid::int4 || ', ' || objid::int4 " SIDECAR_LOCKS);
}

SCENARIO(a_stranger_who_waits_for_a_presence_lock_stops_nothing)
{
    stage_events(w, "", "");
    start(w, "run");
    await_asleep(w);
    PGconn *waiter = stranger(w);
    PQsendQuery(waiter, text("SELECT pg_advisory_lock(%s)", presence_key(w)));
    await(holds(w, "EXISTS (SELECT FROM pg_locks WHERE NOT granted)"));
    sql(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
           "'pgcrier'");
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    PQfinish(waiter);
}

SCENARIO(a_stranger_cannot_make_a_dead_sidecar_look_alive)
{
    stage_events(w, "", "lease: 1h");
    struct process *first = start(w, "run");
    await_asleep(w);
    PGconn *impostor = stranger(w);
    db_run(impostor, text("SELECT pg_advisory_lock_shared(%s)", presence_key(w)));
    process_end(first, SIGKILL);
    await(holds(w, "SELECT owner IS NULL FROM pgcrier.status()"));
    start(w, "run");
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    PQfinish(impostor);
}

SCENARIO(a_stranger_who_holds_the_doorbell_fails_no_write_and_stops_nothing)
{
    world_reconfigure(w, "max_prepared_transactions = 2");
    stage_events(w, "", "poll_interval: 1h\nwake: notify");
    PGconn *holder = stranger(w);
    db_run(holder, "SELECT pg_advisory_lock(" DOORBELL ")");
    start(w, "run");
    owner(w);
    for (int i = 0; i < 3; i++) {
        db_run(holder, "SELECT count(pg_notify('pgcrier', p)) FROM generate_series(1, 20000) i, "
                       "unnest(ARRAY['lease', i::text, 'probe ' || i]) p");
        sql(w, "BEGIN; INSERT INTO outbox (key, payload) VALUES ('a', '1'); PREPARE TRANSACTION "
               "'xa'");
        sql(w, "COMMIT PREPARED 'xa'");
        await(pending(w) == 0);
    }
    PQfinish(holder);
    await_asleep(w);
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
}
