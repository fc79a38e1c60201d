/* A mirror whose outbox's ids start again. */
#include "scenarios/consuming.h"

static void drain_and_compare(struct world *w)
{
    command(w, 0, "run --drain");
    assert_true(copy_is_equal(w, "n"));
}

SCENARIO(a_mirror_follows_an_outbox_whose_ids_start_again)
{
    stage_orders(w, "n int");
    sql(w, "INSERT INTO orders SELECT i, 0 FROM generate_series(1, 30) i; DELETE FROM orders WHERE "
           "id > 25");
    drain_and_compare(w);
    sql(w, "TRUNCATE outbox RESTART IDENTITY");
    sql(w, "INSERT INTO orders VALUES (100, 1), (30, 1); DELETE FROM orders WHERE id = 25;"
           "UPDATE orders SET n = 1 WHERE id BETWEEN 15 AND 20; UPDATE orders SET n = 2 WHERE id = "
           "20");
    drain_and_compare(w);

    /* Resends of the new events roll nothing back, and neither does reading everything again. */
    command(w, 0, "replay --id 1-9");
    drain_and_compare(w);
    sql(w, "UPDATE copy_offsets SET next_offset = 0");
    drain_and_compare(w);

    /* As a restored backup does; and this time the new ids pass the old ones at once. */
    sql(w, "DELETE FROM outbox WHERE id > 3; ALTER TABLE outbox ALTER id RESTART 4");
    sql(w, "UPDATE orders SET n = 3 WHERE id > 10; UPDATE orders SET n = 4 WHERE id < 20");
    drain_and_compare(w);

    /* A new mirror meets all three numberings in one batch. */
    sql(w, "DROP TABLE copy");
    drain_and_compare(w);

    /* Another outbox, through another topic. */
    create_topic(w, "@T-next", 2, "");
    configure(w, "outboxes: [{table: outbox, topic: '@T-next', entity: {capture: orders}}]\n"
                 "mirrors: [{table: copy, topic: '@T-next'}]");
    sql(w, "TRUNCATE outbox RESTART IDENTITY; UPDATE orders SET n = 5 WHERE id > 18");
    drain_and_compare(w);
}

static void produce_version(struct world *w, int sequence, int second, int n)
{
    produce_record(
        w, 0, "1",
        slice_of(text("{\"entity_id\":\"1\",\"sequence\":%d,\"change_type\":\"Updated\","
                      "\"timestamp\":\"2027-01-02T03:04:%02d.000000Z\",\"state\":{\"n\":%d}}",
                      sequence, second, n)),
        "", "");
}

SCENARIO(timestamps_that_go_back_and_late_resends_of_old_ids_do_not_mislead_a_mirror)
{
    static const struct {
        int sequence, second, n, expected;
    } STEPS[] = {
        {50, 20, 1, 1}, {51, 10, 2, 2}, /* A later event, of a transaction that began earlier. */
        {50, 20, 1, 2},                 /* A resend with the later time. */
        {3, 30, 3, 3},                  /* The ids start again. */
        {51, 10, 2, 3},                 /* A resend from before that. */
        {4, 29, 4, 4},  {3, 30, 3, 4},
    };
    create_topic(w, "@T", 1, "");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    start(w, "run");
    for (int i = 0; i < (int)COUNT_OF(STEPS); i++) {
        produce_version(w, STEPS[i].sequence, STEPS[i].second, STEPS[i].n);
        await(number(w, "SELECT coalesce(max(next_offset), 0) FROM copy_offsets") == i + 1);
        assert_int_equal(number(w, "SELECT n FROM copy"), STEPS[i].expected);
    }
}
