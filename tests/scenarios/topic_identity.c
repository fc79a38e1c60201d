/* Topics that are created anew, cut short by retention, or given more partitions. */
#include "scenarios/consuming.h"

#define COUNT "SELECT count(*) FROM inbox"

static void stage_inbox(struct world *w, int partitions, const char *config)
{
    create_topic(w, "@T", partitions, config);
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
}

static void assert_all_in_order(struct world *w, int count)
{
    await(number(w, COUNT) >= count);
    assert_true(holds(w, text("SELECT array_agg((payload -> 'n')::int ORDER BY sequence) = "
                              "ARRAY(SELECT generate_series(0, %d)) FROM inbox",
                              count - 1)));
}

SCENARIO(a_topic_that_is_created_anew_between_runs_is_read_from_its_start)
{
    stage_inbox(w, 1, "");
    int total = 0;
    /* It is then longer, just as long, and shorter. */
    static const int LENGTHS[] = {100, 150, 150, 20};
    for (size_t i = 0; i < COUNT_OF(LENGTHS); total += LENGTHS[i++]) {
        if (i)
            recreate_topic(w, 1, "");
        produce_numbers(w, 0, total, LENGTHS[i]);
        struct process *drain = command(w, 0, "run --drain");
        assert_int_equal(number(w, COUNT), total + LENGTHS[i]);
        assert_int_equal(logged(drain, "created anew"), i > 0);
    }
    assert_all_in_order(w, total);
}

SCENARIO(a_topic_that_is_created_anew_under_a_running_sidecar_is_read_from_its_start)
{
    stage_inbox(w, 2, "");
    struct process *sidecar = start(w, "run");
    produce_numbers(w, 0, 0, 100);
    await(number(w, COUNT) == 100);

    /* It sees no offset out of range. */
    signal_send(sidecar->pid, SIGSTOP);
    recreate_topic(w, 2, "");
    produce_numbers(w, 0, 100, 150);
    signal_send(sidecar->pid, SIGCONT);
    assert_all_in_order(w, 250);

    /* It sees the topic missing, and then shorter and with fewer partitions. */
    topic_delete(w->brokers, w->topic);
    await(strstr(feed_cause(w, "inbox"), "does not exist"));
    topic_create(w->brokers, w->topic, 1, "");
    produce_numbers(w, 0, 250, 200);
    assert_all_in_order(w, 450);
    await(!*feed_cause(w, "inbox"));
}

SCENARIO(records_without_an_id_are_told_from_those_that_had_their_offsets)
{
    stage_inbox(w, 1, "");
    produce_numbers(w, 0, 0, 50);
    command(w, 0, "run --drain -X fetch.max.bytes=52428800");
    sql(w, "UPDATE inbox_offsets SET next_offset = 0");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, COUNT), 50);

    /* The very same values, and nothing left to say that the topic is another. */
    recreate_topic(w, 1, "");
    produce_numbers(w, 0, 0, 50);
    for (int round = 0; round < 2; round++) {
        sql(w, "DELETE FROM inbox_offsets");
        command(w, 0, "run --drain");
        assert_int_equal(number(w, COUNT), 100);
    }
}

SCENARIO(a_mirror_reads_a_compacted_topic_again_if_a_marker_has_the_offset_of_its_last_record)
{
    create_topic(w, "@T", 1, "cleanup.policy=compact");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, n int)");
    configure(w, "outboxes: [{table: outbox, topic: '@T', delivery: exactly-once, entity: "
                 "{capture: orders}}]\nmirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO orders VALUES (1, 0), (2, 0)");
    command(w, 0, "run --drain");
    recreate_topic(w, 1, "cleanup.policy=compact");
    for (int id = 3; id < 5; id++) {
        sql(w, text("INSERT INTO orders VALUES (%d, 0)", id));
        command(w, 0, "run --drain --table outbox");
    }
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, "n"));
}

SCENARIO(retention_that_takes_only_markers_and_read_records_stops_nothing)
{
    create_topic(w, "@T", 1, "");
    configure(w, "outboxes: [{table: outbox, layout: events, topic: '@T', delivery: "
                 "exactly-once}]\ninboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    insert(w, 1, 1);
    command(w, 0, "run --drain --table outbox");
    /* It is killed before a fetch can have told it of the end. */
    struct process *sidecar = start(w, "run --table inbox -X fetch.wait.max.ms=9000");
    await(number(w, COUNT) == 1);
    process_end(sidecar, SIGKILL);
    topic_trim(w->brokers, w->topic, 0, -1);
    insert(w, 1, 1);
    assert_lacks(log_of(command(w, 0, "run --drain")), "again");
    assert_int_equal(number(w, COUNT), 2);
}

SCENARIO(records_that_retention_took_unread_stop_their_partition_until_they_are_skipped)
{
    stage_inbox(w, 2, "");
    produce_numbers(w, 0, 0, 10);
    command(w, 0, "run --drain");
    /* One has been read from, one has been empty, and one is new. */
    topic_add_partitions(w->brokers, w->topic, 3);
    for (int partition = 0; partition < 3; partition++) {
        produce_numbers(w, partition, 0, 10);
        topic_trim(w->brokers, w->topic, partition, partition ? 4 : 14);
    }
    command(w, 1, "run --drain");
    assert_int_equal(number(w, COUNT), 10);
    const char *status = output_of(command(w, 0, "status"));
    assert_has(status, "offsets 10 to 13 were removed");
    assert_int_equal(count_of(status, "offsets 0 to 3 were removed"), 2);
    command(w, 1, "inbox skip inbox 0:11");
    command(w, 0, "inbox skip inbox 0:10");
    command(w, 0, "inbox skip inbox @T:1:0");
    command(w, 0, "inbox skip inbox 2:0");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, COUNT), 10 + 3 * 6);
    assert_int_equal(number(w, "SELECT sum(last_offset - first_offset + 1) FROM pgcrier.skipped"),
                     12);
}

SCENARIO(an_offset_beyond_the_end_does_not_wait_for_the_log_to_reach_it)
{
    stage_inbox(w, 1, "");
    produce_numbers(w, 0, 0, 10);
    command(w, 0, "run --drain");
    sql(w, "UPDATE inbox_offsets SET next_offset = 30");
    start(w, "run");
    await(number(w, "SELECT next_offset FROM inbox_offsets") == 10);
    produce_numbers(w, 0, 10, 30);
    assert_all_in_order(w, 40);
}

SCENARIO(a_mirror_that_is_dropped_is_built_again_from_the_start)
{
    stage_orders(w, "n int");
    sql(w, "INSERT INTO orders SELECT i, 0 FROM generate_series(1, 20) i; DELETE FROM orders WHERE "
           "id = 7");
    command(w, 0, "run --drain");
    sql(w, "DROP TABLE copy");
    assert_has(output_of(command(w, 0, "status")), "mirror public.copy  STALLED");
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, "n"));
}
