/* Stalls of an inbox or a mirror that no single owner can see. */
#include "scenarios/consuming.h"

#include <signal.h>

#define HANGING "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

/* One partition moves under each owner, and the other under none. */
SCENARIO(records_that_wait_while_owners_keep_changing_are_a_stall)
{
    create_topic(w, "@T", 2, "");
    configure(w, "query_timeout: 10m\ninboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    sql(w, "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM "
           "pg_sleep(500); END $$; CREATE TRIGGER hang BEFORE INSERT ON inbox FOR EACH ROW WHEN "
           "(NEW.payload ->> 'n' = '100') EXECUTE FUNCTION hang()");
    produce_numbers(w, 0, 100, 1);
    static const int ENDINGS[] = {SIGKILL, SIGTERM, SIGKILL};
    for (int turn = 0; turn < (int)COUNT_OF(ENDINGS); turn++) {
        produce_numbers(w, 1, turn, 1);
        struct process *sidecar = start(w, "run --shutdown-grace 1s");
        await(number(w, "SELECT count(*) FROM inbox") > turn &&
              number(w, "SELECT count(*) " HANGING));
        /* Each stands for an owner that lasts 18 s. */
        if (turn != 1)
            assert_int_equal(count_of(feed_cause(w, "inbox"), "the last few owners"), turn == 2);
        sql(w, "UPDATE pgcrier.feed SET unproved_since = unproved_since - interval '18s'");
        process_end(sidecar, ENDINGS[turn]);
        sql(w, "SELECT pg_terminate_backend(pid) " HANGING);
        await(!number(w, "SELECT count(*) " HANGING));
    }
    sql(w, "DROP TRIGGER hang ON inbox");
    start(w, "run");
    await(number(w, "SELECT count(*) FROM inbox") == 4 && !*feed_cause(w, "inbox"));
}

/* Only time shows that no stall is reported, and one would be after 20 s. */
SCENARIO(an_inbox_whose_topic_is_quiet_is_not_stalled)
{
    create_topic(w, "@T", 2, "");
    produce_numbers(w, 0, 0, 1);
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "consuming") && number(w, "SELECT count(*) FROM inbox_offsets") == 2);
    uv_sleep(23000);
    assert_lacks(log_of(sidecar), "nothing has been taken in");
}
