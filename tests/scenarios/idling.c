/* What idle outboxes cost, and that they still find their rows. */
#include "scenarios/world.h"

#define OUTBOXES 40

/* Each transaction has a virtual id of its own, which its session counts up. This counts them in
 * the server's log, where the statistics would lag. */
static size_t count_transactions(const char *log)
{
    struct list seen = {0};
    for (const char *at = log; (at = strstr(at, "<pgcrier ")); at++) {
        const char *id = text("%.*s", (int)strcspn(at, ">"), at);
        if (!list_has(&seen, id))
            list_add(&seen, id);
    }
    size_t count = seen.count;
    list_free(&seen);
    return count;
}

SCENARIO(idle_outboxes_share_their_polls_and_a_broken_one_fails_alone)
{
    world_reconfigure(w, "log_statement = all\nlog_line_prefix = '<%a %v> '");
    const char *tables = "t0";
    for (int i = 1; i < OUTBOXES; i++)
        tables = text("%s, t%d", tables, i);
    create_topic(w, "@T", 1, "");
    configure(w, text("layout: events\ntopic: '@T'\npoll_interval: 500ms\noutboxes: [%s]", tables));
    struct process *sidecar = start(w, "run");
    await(number(w, "SELECT count(*) FROM pg_locks WHERE classid = 1885823858") == OUTBOXES);

    /* Before and after start-up has died down. */
    for (int round = 0;; round++) {
        assert_in_range(round, 0, 5);
        size_t before = strlen(file_read(w->postgres.process.log));
        await(count_of(file_read(w->postgres.process.log) + before, "AS schedule_in") >=
              2 * OUTBOXES);
        if (count_transactions(file_read(w->postgres.process.log) + before) < OUTBOXES / 2)
            break;
    }

    /* An insert straight past the doorbell, which only the poll can find. */
    sql(w, "ALTER TABLE t1 DROP COLUMN payload");
    sql(w, "BEGIN; ALTER TABLE t2 DISABLE TRIGGER pgcrier_doorbell; INSERT INTO t2 (payload) "
           "VALUES ('1'); ALTER TABLE t2 ENABLE ALWAYS TRIGGER pgcrier_doorbell; COMMIT");
    await(records(w, "@T").count == 1);
    await(logged(sidecar, "payload"));
    assert_true(holds(w, "(SELECT bool_and(epoch = 1) FROM pgcrier.lease WHERE outbox <> "
                         "'t1'::regclass)"));
}
