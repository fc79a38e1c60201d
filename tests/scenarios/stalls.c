/* What holds one outbox up is shown as its cause, and leaves the others alone. */
#include "scenarios/world.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_stalled_by(struct world *w, const char *table, const char *part)
{
    const char *cause =
        sql(w, text("SELECT cause FROM pgcrier.status() WHERE \"table\" = 'public.%s'", table));
    return cause && strstr(cause, part);
}

static void deliver_one(struct world *w)
{
    insert(w, 1, 1);
    await_within(HEALTHY_ROW_MS, pending(w) == 0);
}

SCENARIO(a_table_or_column_that_goes_under_a_running_sidecar_stalls_only_its_outbox)
{
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\npoll_interval: 200ms\nauto_migrate: false\n"
                 "outboxes: [outbox, dropped, {table: altered, key: '{customer}'}]");
    sql(w, "CREATE TABLE altered (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, topic text, "
           "key text, payload json, headers jsonb, created_at timestamptz DEFAULT now(), published "
           "boolean NOT NULL DEFAULT false, customer text)");
    command(w, 0, "migrate");
    struct process *sidecar = start(w, "run");
    await(count_of(log_of(sidecar), "publishing") == 3);
    sql(w, "DROP TABLE dropped; ALTER TABLE altered RENAME customer TO client;"
           "INSERT INTO altered (payload, client) VALUES ('1', 'a')");
    await(is_stalled_by(w, "altered", "column customer"));
    await(logged(sidecar, "error public.dropped"));
    deliver_one(w);
    assert_false(is_stalled_by(w, "outbox", ""));

    sql(w, "ALTER TABLE altered RENAME client TO customer");
    await(holds(w, "SELECT published FROM altered"));
    await(!is_stalled_by(w, "altered", ""));
    stop(sidecar);
}

SCENARIO(receipts_that_cannot_be_audited_are_reported_while_rows_still_flow)
{
    stage_events(w, "", "poll_interval: 200ms");
    struct process *sidecar = start(w, "run");
    deliver_one(w);
    sql(w, "ALTER TABLE pgcrier.progress ADD CONSTRAINT frozen CHECK (false) NOT VALID");
    deliver_one(w);
    await(is_stalled_by(w, "outbox", "cannot tend the receipts"));
    deliver_one(w);
    sql(w, "ALTER TABLE pgcrier.progress DROP CONSTRAINT frozen");
    await(!is_stalled_by(w, "outbox", ""));
    stop(sidecar);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_locked_lease_costs_the_other_outboxes_no_renewal)
{
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\nlease: 1500ms\noutboxes: [outbox, other]");
    struct process *sidecar = start(w, "run");
    await(count_of(log_of(sidecar), "publishing") == 2);
    PGconn *holder = db_connect(w->postgres.url);
    db_run(holder, "BEGIN; SELECT FROM pgcrier.lease WHERE outbox = 'other'::regclass FOR UPDATE");
    for (uint64_t until = timer_now() + 2500; timer_now() < until; uv_sleep(100)) {
        deliver_one(w);
        assert_false(is_stalled_by(w, "outbox", ""));
    }
    PQfinish(holder);
}

/* No error ever says that something is wrong here. */
SCENARIO(a_sink_that_takes_nothing_and_says_nothing_is_a_stall)
{
    stage_events(w, "", "");
    const char *pipe = text("%s/pgcrier%03zu.out", w->folder, w->process_count);
    assert_int_equal(mkfifo(pipe, 0600), 0);
    int reader = open(pipe, O_RDWR | O_NONBLOCK);
    insert(w, 5000, 10);
    struct process *sidecar = start(w, "run --sink stdout");
    await(is_stalled_by(w, "outbox", "waiting for the sink to acknowledge them"));
    assert_true(logged(sidecar, "rows have not moved"));
    while (pending(w) > 0)
        while (read(reader, (char[65536]){0}, 65536) > 0)
            continue;
    await(!is_stalled_by(w, "outbox", ""));
    stop(sidecar);
    close(reader);
}

/* No owner lasts long enough to notice the stall itself, and the rows do not tell their age. */
SCENARIO(rows_that_wait_while_owners_keep_changing_are_a_stall)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id bigserial PRIMARY KEY, body text, sent boolean DEFAULT false);"
           "INSERT INTO outbox (body) VALUES (repeat('x', 200000))");
    configure(w, "table: outbox\nlayout: custom\ntopic: '@T'\n"
                 "custom: {payload: body, pending: NOT sent, mark: sent = true}");
    command(w, 0, "migrate");
    static const int ENDINGS[] = {SIGKILL, SIGTERM, SIGKILL};
    for (int turn = 0; turn < (int)COUNT_OF(ENDINGS); turn++) {
        const char *pipe = text("%s/pgcrier%03zu.out", w->folder, w->process_count);
        assert_int_equal(mkfifo(pipe, 0600), 0);
        int reader = open(pipe, O_RDWR | O_NONBLOCK);
        struct process *sidecar = start(w, "run --sink stdout --shutdown-grace 1s");
        await(holds(w, text("SELECT epoch > %d AND wake IS NOT NULL FROM pgcrier.lease", turn)));
        /* Each stands for an owner that lasts 14 s. */
        assert_int_equal(is_stalled_by(w, "outbox", "under the last few owners"), turn == 2);
        sql(w, "UPDATE pgcrier.lease SET unproved_since = unproved_since - interval '14s'");
        process_end(sidecar, ENDINGS[turn]);
        close(reader);
    }
    start(w, "run");
    await(holds(w, "SELECT unproved_since IS NULL FROM pgcrier.lease"));
    assert_true(holds(w, "SELECT sent FROM outbox"));
}
