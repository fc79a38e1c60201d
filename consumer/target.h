/* What a kind of feed does with records. It makes statements, and sends nothing. */
#pragma once

#include "runtime/pg/request.h"
#include "schema/feed.h"

#include <librdkafka/rdkafka.h>

/* A fetched record, or a fetch's error in its place. */
struct arrival {
    rd_kafka_message_t *message;
    struct partition *partition;
    struct slice value;     /* with our compression undone; as it came if that failed */
    struct buffer expanded; /* holds it, if it was compressed */
    bool unreadable;        /* it is damaged, or larger than the limit */
};

struct target {
    const struct feed_settings *settings;
    struct pairs sql;   /* placeholders */
    bool careful;       /* a write has been rejected lately */
    struct list shapes; /* a mirror's: those that the table is known to fit */
    struct list tried;  /* and those in the open write */
};

/* Adds the statements that write the records. It may stop early: it returns how many it took, and
 * with 0 sets `error` to what is wrong with the first. */
typedef size_t target_write_fn(struct target *target, const struct arrival *arrivals, size_t count,
                               struct pg_request *request, struct error *error);

target_write_fn inbox_write;
target_write_fn mirror_write;

/* Adds a statement with the target's placeholders filled in. */
void target_add(const struct target *target, struct pg_request *request, const char *pattern);
