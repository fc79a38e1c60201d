/* Mirrors that have been away for longer than their topic keeps tombstones. */
#include "scenarios/consuming.h"

#define EAGER                                                                                      \
    "cleanup.policy=compact delete.retention.ms=1 segment.ms=1 min.cleanable.dirty.ratio=0"
#define PUBLISH "run --drain --table outbox"
#define MIRROR "run --drain --table copy"

/* The mirror has orders 1 to 3. */
static void stage(struct world *w, const char *config, const char *delivery)
{
    create_topic(w, "@T", 1, config);
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, n int)");
    configure(w, text("outboxes: [{table: outbox, topic: '@T', delivery: %s, entity: {capture: "
                      "orders}}]\nmirrors: [{table: copy, topic: '@T'}]",
                      delivery));
    command(w, 0, "migrate");
    sql(w, "INSERT INTO orders VALUES (1, 0), (2, 0), (3, 0)");
    command(w, 0, "run --drain");
}

static void let_an_hour_pass(struct world *w)
{
    sql(w, "UPDATE copy_offsets SET up_to_date_time = up_to_date_time - 3600000");
}

/* The cleaner makes another pass only for new records, so this adds one. */
static bool is_forgotten(struct world *w, const char *key)
{
    sql(w, "INSERT INTO orders VALUES (9, 0) ON CONFLICT (id) DO UPDATE SET n = orders.n + 1");
    command(w, 0, PUBLISH);
    struct received_list left = records(w, "@T");
    for (size_t i = 0; i < left.count; i++)
        if (slice_is(left.items[i].key, key))
            return false;
    return true;
}

static void miss_delete(struct world *w, const char *key)
{
    sql(w, text("DELETE FROM orders WHERE id = %s", key));
    await(is_forgotten(w, key));
    let_an_hour_pass(w);
    command(w, 1, MIRROR);
    assert_has(output_of(command(w, 0, "status")), "at offset 3: deletes may be missing");
}

SCENARIO(a_mirror_that_may_have_missed_a_delete_stops_until_that_is_accepted)
{
    stage(w, EAGER, "at-least-once");
    miss_delete(w, "1");
    topic_configure(w->brokers, w->topic, "cleanup.policy=compact delete.retention.ms=86400000");
    command(w, 1, MIRROR);
    command(w, 0, "mirror skip copy 0:3");
    assert_int_equal(number(w, "SELECT next_offset FROM copy_offsets"), 3);
    command(w, 0, MIRROR);
    assert_has(output_of(command(w, 1, "verify --table copy --source orders")),
               "differing    1, among them ids 1");
}

SCENARIO(a_mirror_whose_last_record_and_its_delete_are_gone_stops_until_it_is_built_again)
{
    stage(w, EAGER, "at-least-once");
    miss_delete(w, "3");
    sql(w, "DROP TABLE copy");
    command(w, 0, MIRROR);
    assert_true(copy_is_equal(w, "n"));
}

SCENARIO(a_mirror_of_a_quiet_topic_stays_up_to_date)
{
    stage(w, EAGER, "at-least-once");
    let_an_hour_pass(w);
    command(w, 0, MIRROR);
    assert_true(holds(w, "SELECT to_timestamp(up_to_date_time / 1000) > now() - interval '30min' "
                         "FROM copy_offsets"));
}

SCENARIO(transaction_markers_do_not_stop_a_mirror_that_has_been_away)
{
    stage(w, "cleanup.policy=compact delete.retention.ms=1", "exactly-once");
    for (int id = 1; id <= 3; id++) {
        sql(w, text("DELETE FROM orders WHERE id = %d; INSERT INTO orders VALUES (1%d)", id, id));
        command(w, 0, PUBLISH);
    }
    let_an_hour_pass(w);
    command(w, 0, MIRROR);
    assert_true(copy_is_equal(w, "n"));
}
