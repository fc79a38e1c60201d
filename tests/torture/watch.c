#include "torture/torture.h"

#include "support/checker.h"

#include <stdio.h>

#define EVERY_MS 1000
#define STUCK_MS 60000
/* A cause may clear a moment before the work moves. */
#define GRACE_MS 3000

#define OUTBOX(table)                                                                              \
    {                                                                                              \
        table, table, "SELECT min(id) FROM " table " WHERE NOT @SENT", "pgcrier.status(NULL, 1)"   \
    }
#define NEWEST(column, outbox)                                                                     \
    "(SELECT " column " FROM " outbox " WHERE @SENT ORDER BY id DESC LIMIT 1)"
#define INBOX(table, topic, outbox)                                                                \
    {                                                                                              \
        table, outbox,                                                                             \
            "SELECT coalesce(sum(next_offset), 0) FROM " table "_offsets HAVING " NEWEST(          \
                "id", outbox) " IS NOT NULL AND NOT EXISTS (SELECT FROM " table                    \
                              " WHERE source = '" topic                                            \
                              "' AND idempotency_key = " NEWEST("event_id::text", outbox) ")",     \
            "pgcrier.feed_status(1)"                                                               \
    }
#define MIRROR(table, outbox)                                                                      \
    {                                                                                              \
        table, outbox,                                                                             \
            "SELECT coalesce(sum(next_offset), 0) FROM " table                                     \
            "_offsets HAVING " NEWEST("id", outbox) " > (SELECT greatest(max(pgcrier_sequence), "  \
                                                    "(SELECT max(sequence) FROM " table            \
                                                    "_deleted), 0) FROM " table ")",               \
            "pgcrier.feed_status(1)"                                                               \
    }

/* `waiting` gives nothing if no work waits, and else a value that changes when any is finished. */
static const struct {
    const char *table, *outbox, *waiting, *status;
} SUBJECTS[WATCHED] = {
    /* The run without Kafka has these three, and the others the rest. */
    OUTBOX("webhook"),
    OUTBOX("nats"),
    OUTBOX("rabbitmq"),
    OUTBOX("outbox"),
    OUTBOX("changes"),
    OUTBOX("stock_changes"),
    INBOX("inbox", "changes", "changes"),
    MIRROR("mirror", "changes"),
    INBOX("stock_inbox", "stock", "stock_changes"),
    MIRROR("stock_mirror", "stock_changes"),
};

static void watch_one(struct torture *t, size_t index, bool wanted, uint64_t now)
{
    struct watch *watch = &t->watches[index];
    const char *query =
        replace_all(SUBJECTS[index].waiting, "@SENT", checker_sent(t->db, SUBJECTS[index].outbox));
    const char *waiting = wanted ? db_run(t->db, query) : NULL;
    if (!waiting || strcmp(waiting, watch->waiting) != 0) {
        *watch = (struct watch){.since = now, .ok_since = now};
        snprintf(watch->waiting, sizeof watch->waiting, "%s", waiting ? waiting : "");
        return;
    }
    uint64_t waited = now - watch->since;
    t->longest_wait = waited > t->longest_wait ? waited : t->longest_wait;
    if (waited < STUCK_MS - GRACE_MS ||
        db_run(t->db, text("SELECT cause FROM %s WHERE \"table\"::regclass = '%s'::regclass",
                           SUBJECTS[index].status, SUBJECTS[index].table)))
        watch->ok_since = now;
    require(now - watch->ok_since < GRACE_MS,
            "%s has been stuck for %lu ms, and is reported as ok; see %s", SUBJECTS[index].table,
            (unsigned long)waited, t->folder);
}

void watch_progress(struct torture *t, bool writing)
{
    uint64_t now = timer_now();
    if (now < t->watched_at + EVERY_MS || !process_is_running(&t->postgres.process))
        return;
    t->watched_at = now;
    for (size_t i = t->ends[0] ? 0 : MAX_NODES; i < (t->ends[0] ? MAX_NODES : WATCHED); i++)
        watch_one(t, i, writing || i < WATCHED - 2, now);
}
