/* An inbox whose source is named after its first topic, when the list of topics changes. */
#include "scenarios/consuming.h"

SCENARIO(putting_another_topic_first_does_not_take_an_inboxs_messages_in_again)
{
    create_topic(w, "@T", 1, "");
    create_topic(w, "@T-new", 1, "");
    produce_numbers(w, 0, 0, 5);
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "run --drain");

    configure(w, "inboxes: [{table: inbox, topics: ['@T-new', '@T']}]");
    struct process *refused = start(w, "run --drain");
    assert_int_not_equal(process_wait(refused), 0);
    assert_has(log_of(refused), expand(w, "set source: @T to go on"));
    configure(w, "inboxes: [{table: inbox, source: '@T', topics: ['@T-new', '@T']}]");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 5);

    /* Two sources that are both declared may read one topic. */
    configure(
        w, "inboxes: [{table: inbox, topics: ['@T']}, {table: inbox, topics: ['@T-new', '@T']}]");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 10);
}
