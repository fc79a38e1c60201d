/* What the user has declared about an inbox's source, or a mirror: a feed from Kafka into a table.
 * The option table in cli/ fills it in and owns it. */
#pragma once

#include "runtime/share.h"
#include "schema/model.h"

enum feed_kind { FEED_INBOX, FEED_MIRROR };

struct feed_settings {
    /* The struct may be copied. All that it points to lasts as long as this. */
    struct share *share;
    enum feed_kind kind;
    struct table_name table;
    struct table_name offsets;
    struct table_name deleted;    /* a mirror's memory of the entities that are gone */
    struct table_name renumbered; /* and of those whose ids have started again */
    const char *name;             /* for people */
    const char *source;           /* "" for a mirror */
    struct list topics;
    uint64_t max_size;
    uint64_t lease_ms;
    /* Of an inbox. */
    bool source_from_topic; /* The settings name none. */
    const char *idempotency_header;
    const char *event_type_header;
    struct pairs columns; /* our name, and the table's */
    uint64_t retention_ms;
    uint64_t max_attempts;
};

enum feed_table { FEED_TABLE, FEED_OFFSETS, FEED_DELETED, FEED_RENUMBERED };

/* "inbox" or "mirror". */
const char *feed_kind_name(const struct feed_settings *feed);
/* Whether both are for the same table and source. */
bool feeds_share_lease(const struct feed_settings *a, const struct feed_settings *b);
/* How many of those it has. */
size_t feed_table_count(const struct feed_settings *feed);
const struct table_name *feed_table_name(const struct feed_settings *feed, enum feed_table which);
void feed_model(struct model *model, const struct feed_settings *feed, enum feed_table which);
/* The placeholders of its statements, for pairs_free(). */
void feed_placeholders(struct pairs *sql, const struct feed_settings *feed);
bool feed_is_inbox_column(const char *name);
