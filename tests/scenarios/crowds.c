/* Thousands of bad rows or topics do not keep a healthy row waiting. */
#include "scenarios/world.h"

static void deliver_healthy_rows(struct world *w)
{
    for (int i = 0; i < 5; i++) {
        sql(w, "INSERT INTO outbox (key, payload) VALUES ('healthy', '1'), "
               "('healthy', '2')");
        int64_t last = number(w, "SELECT max(id) FROM outbox");
        await_within(HEALTHY_ROW_MS,
                     holds(w, text("pgcrier.is_delivered('outbox', %ld)", (long)last)));
    }
}

/* `rows` gives topic, key and payload for each i. */
static void crowd(struct world *w, int count, const char *rows)
{
    start(w, "run");
    insert(w, 1, 1);
    await(pending(w) == 0);
    sql(w, text("ALTER TABLE outbox DISABLE TRIGGER tell;"
                "INSERT INTO outbox (topic, key, payload) SELECT %s FROM generate_series(1, %d) i;"
                "ALTER TABLE outbox ENABLE TRIGGER tell",
                rows, count));
    deliver_healthy_rows(w);
    assert_int_equal(judge(w).waiting, 0);
    await(holds(w, "SELECT cause IS NOT NULL FROM pgcrier.status()"));
}

static void refuse_thousands(struct world *w, const char *settings)
{
    stage_events(w, "max.message.bytes=2000", settings);
    crowd(w, 3000, text("NULL, 'k' || i, %s", noise(6000)));
}

SCENARIO(a_healthy_row_passes_thousands_that_the_broker_refuses)
{
    refuse_thousands(w, "");
    await(number(w, "SELECT count(*) FROM pgcrier.failure") == 3000);
}

SCENARIO(a_healthy_row_passes_thousands_of_refused_ones_under_exactly_once)
{
    refuse_thousands(w, "delivery: exactly-once");
}

SCENARIO(a_healthy_row_passes_100000_missing_topics)
{
    stage_events(w, "", "");
    crowd(w, 100000, "'missing-' || i, 'k', '1'");
    create_topic(w, "missing-77", 1, "");
    await(holds(w, "pgcrier.is_delivered('outbox', 78)"));
    deliver_healthy_rows(w);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
}

SCENARIO(a_healthy_row_passes_100000_illegal_topics)
{
    stage_events(w, "", "");
    crowd(w, 100000, "'no such/' || i, 'k', '1'");
    await(number(w, "SELECT count(*) FROM pgcrier.failure") == 100000);
    deliver_healthy_rows(w);
}

SCENARIO(rows_that_pass_a_crowd_keep_the_order_of_their_keys)
{
    stage_events(w, "", "batch_size: 100");
    sql(w,
        "INSERT INTO outbox (topic, key, payload) SELECT CASE WHEN i % 50 > 0 THEN 'no such/' || "
        "i END, 'k' || i % 7, '1' FROM generate_series(1, 10000) i");
    struct process *drain = command(w, 1, "run --drain --log-level debug");
    assert_has(log_of(drain), "reading the newest rows");
    assert_int_equal(judge(w).waiting, 9800);
}

static void crowd_unreadable(struct world *w, const char *mapping)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id bigserial PRIMARY KEY, key text, payload text, published "
           "boolean NOT NULL DEFAULT false)");
    configure(w, text("table: outbox\nlayout: custom\ntopic: '@T'\ncustom: {id: id, pending: NOT "
                      "published, mark: published = true, %s}",
                      mapping));
    start(w, "run");
    await_asleep(w);
    sql(w,
        "INSERT INTO outbox (key, payload) SELECT 'k' || i, '{' FROM generate_series(1, 3000) i");
    deliver_healthy_rows(w);
    await(number(w, "SELECT count(*) FROM pgcrier.failure") == 3000);
}

SCENARIO(a_healthy_row_passes_thousands_whose_payload_cannot_be_read)
{
    crowd_unreadable(w, "key: key, payload: 'payload::jsonb'");
}

SCENARIO(a_healthy_row_passes_thousands_whose_key_cannot_be_worked_out)
{
    crowd_unreadable(w, "key: 'payload::jsonb', payload: payload");
}

SCENARIO(a_healthy_row_passes_thousands_that_are_locked_in_a_partitioned_outbox)
{
    sql(w,
        "CREATE TABLE outbox (id bigserial PRIMARY KEY, event_id uuid NOT NULL DEFAULT "
        "gen_random_uuid(), topic text, key text, payload json, headers jsonb, created_at "
        "timestamptz NOT NULL DEFAULT now(), published boolean NOT NULL DEFAULT false) PARTITION "
        "BY HASH (id); CREATE TABLE half0 PARTITION OF outbox FOR VALUES WITH (MODULUS 2, "
        "REMAINDER 0); CREATE TABLE half1 PARTITION OF outbox FOR VALUES WITH (MODULUS 2, "
        "REMAINDER 1)");
    stage_events(w, "", "delivery: exactly-once");
    insert(w, 3000, 3000);
    PGconn *holder = db_connect(w->postgres.url);
    db_run(holder, "BEGIN; SELECT FROM outbox FOR UPDATE");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "publishing"));
    deliver_healthy_rows(w);
    PQfinish(holder);
    assert_int_equal(judge_delivered(w), 0);
}
