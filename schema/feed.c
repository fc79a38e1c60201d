#include "schema/feed.h"

#include "runtime/pg/quote.h"
#include "schema/template.h"

#include <inttypes.h>

/* QueueBox's columns, and then ours. */
static const struct column INBOX_COLUMNS[] = {
    {"id", "uuid", "gen_random_uuid() PRIMARY KEY", true, COLUMN_ESSENTIAL},
    {"source", "text", NULL, true, COLUMN_ESSENTIAL},
    {"idempotency_key", "text", NULL, true, COLUMN_ESSENTIAL},
    {"aggregate_id", "text", NULL, false, COLUMN_REQUIRED},
    {"event_type", "text", NULL, false, COLUMN_REQUIRED},
    {"correlation_id", "text", NULL, false, COLUMN_REQUIRED},
    {"last_error", "text", NULL, false, COLUMN_REQUIRED},
    {"payload", "jsonb", NULL, true, COLUMN_ESSENTIAL},
    {"headers", "jsonb", "'{}'", true, COLUMN_REQUIRED},
    {"consumption", "text", "'pull'", true, COLUMN_REQUIRED},
    {"state", "text", "'pending'", true, COLUMN_REQUIRED},
    {"attempt", "integer", "0", true, COLUMN_REQUIRED},
    {"created_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
    {"scheduled_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
    {"updated_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
    {"claimed_at", TIMESTAMPTZ, NULL, false, COLUMN_REQUIRED},
    {"lease_expires_at", TIMESTAMPTZ, NULL, false, COLUMN_REQUIRED},
    {"processed_at", TIMESTAMPTZ, NULL, false, COLUMN_REQUIRED},
    {"claim_token", "uuid", NULL, false, COLUMN_REQUIRED},
    {"sequence", "bigint", MODEL_COUNTER, true, COLUMN_REQUIRED},
    {"payload_kind", "text", "'json'", true, COLUMN_REQUIRED},
    {"raw", "bytea", NULL, false, COLUMN_REQUIRED},
    {"record_hash", "bigint", NULL, false, COLUMN_REQUIRED},
};

bool feed_is_inbox_column(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(INBOX_COLUMNS); i++)
        if (strcmp(INBOX_COLUMNS[i].name, name) == 0)
            return true;
    return false;
}

static char *column_name(const struct feed_settings *feed, const char *ours)
{
    const char *theirs = pairs_get(&feed->columns, ours);
    return name_parse_column(theirs ? theirs : ours);
}

static void put_filled(struct pairs *sql, const char *name, const char *pattern)
{
    char *filled = template_fill(pattern, sql);
    pairs_set(sql, name, filled);
    free(filled);
}

const char *feed_kind_name(const struct feed_settings *feed)
{
    return feed->kind == FEED_INBOX ? "inbox" : "mirror";
}

void feed_placeholders(struct pairs *sql, const struct feed_settings *feed)
{
    *sql = (struct pairs){0};
    pairs_set(sql, "kind", feed_kind_name(feed));
    pairs_set(sql, "table", feed->table.sql);
    pairs_set(sql, "offsets", feed->offsets.sql);
    if (feed->kind != FEED_INBOX)
        return;
    for (size_t i = 0; i < COUNT_OF(INBOX_COLUMNS); i++) {
        char *name = column_name(feed, INBOX_COLUMNS[i].name);
        char *quoted = quote_name(name);
        pairs_set(sql, INBOX_COLUMNS[i].name, quoted);
        free(quoted);
        free(name);
    }
    put_filled(sql, "lane", "hashtextextended({aggregate_id}, hashtextextended({source}, 0))");
    put_filled(sql, "live", "{state} IN ('pending', 'processing')");
    char *attempts = memory_format("%" PRIu64, feed->max_attempts);
    pairs_set(sql, "max_attempts", attempts);
    free(attempts);
}

static void add_index(struct model *model, const struct pairs *sql, const char *columns,
                      const char *predicate)
{
    model_add_index(model, template_fill(columns, sql),
                    predicate ? template_fill(predicate, sql) : NULL);
}

static void model_inbox(struct model *model, const struct feed_settings *feed)
{
    for (size_t i = 0; i < COUNT_OF(INBOX_COLUMNS); i++) {
        struct column column = INBOX_COLUMNS[i];
        char *name = column_name(feed, column.name);
        column.name = name;
        model_add(model, column);
        free(name);
    }
    struct pairs sql;
    feed_placeholders(&sql, feed);
    add_index(model, &sql, "{source}, {idempotency_key}", NULL);
    model->indexes->unique = true;
    add_index(model, &sql, "{scheduled_at}", "{state} = 'pending'");
    add_index(model, &sql, "{lane}, {sequence}", "{live}");
    add_index(model, &sql, "{lease_expires_at}", "{state} = 'processing'");
    add_index(model, &sql, "{sequence}", "{state} = 'dead'");
    if (feed->retention_ms != DURATION_FOREVER)
        add_index(model, &sql, "{processed_at}", "{state} = 'processed'");
    pairs_free(&sql);
}

size_t feed_table_count(const struct feed_settings *feed)
{
    return feed->kind == FEED_MIRROR ? FEED_RENUMBERED + 1 : FEED_OFFSETS + 1;
}

const struct table_name *feed_table_name(const struct feed_settings *feed, enum feed_table which)
{
    return (const struct table_name *[]){&feed->table, &feed->offsets, &feed->deleted,
                                         &feed->renumbered}[which];
}

static const struct column MIRROR[] = {
    {"pgcrier_entity_id", "text", NULL, true, COLUMN_ESSENTIAL},
    {"pgcrier_sequence", "bigint", NULL, true, COLUMN_ESSENTIAL},
};

/* In consumer/, anchor.h, marks.h and horizon.h say what the later ones mean. */
static const struct column OFFSETS[] = {
    {"source", "text", NULL, true, COLUMN_ESSENTIAL},
    {"topic", "text", NULL, true, COLUMN_ESSENTIAL},
    {"partition", "integer", NULL, true, COLUMN_ESSENTIAL},
    {"next_offset", "bigint", NULL, true, COLUMN_ESSENTIAL},
    {"anchor_offset", "bigint", NULL, false, COLUMN_REQUIRED},
    {"anchor_hash", "bigint", NULL, false, COLUMN_REQUIRED},
    {"anchor_time", "bigint", NULL, false, COLUMN_REQUIRED},
    {"partitions", "integer", NULL, false, COLUMN_REQUIRED},
    {"marks", "bigint[]", NULL, false, COLUMN_REQUIRED},
    {"up_to_date_time", "bigint", NULL, false, COLUMN_REQUIRED},
    {"tombstone_ms", "bigint", NULL, false, COLUMN_REQUIRED},
};

static const struct column DELETED[] = {
    {"entity_id", "text", NULL, true, COLUMN_ESSENTIAL},
    {"sequence", "bigint", NULL, true, COLUMN_ESSENTIAL},
};

static const struct column RENUMBERED[] = {
    {"entity_id", "text", NULL, true, COLUMN_ESSENTIAL},
    {"latest", "bigint", NULL, true, COLUMN_ESSENTIAL},
    {"outdated_through", "bigint", NULL, false, COLUMN_ESSENTIAL},
};

void feed_model(struct model *model, const struct feed_settings *feed, enum feed_table which)
{
    static const struct {
        const char *purpose;
        const char *key;
        const struct column *columns;
        size_t count;
    } TABLES[] = {
        [FEED_TABLE] = {"a mirror", "pgcrier_entity_id", MIRROR, COUNT_OF(MIRROR)},
        [FEED_OFFSETS] = {"a table of offsets", "source, topic, partition", OFFSETS,
                          COUNT_OF(OFFSETS)},
        [FEED_DELETED] = {"a mirror's list of deletes", "entity_id", DELETED, COUNT_OF(DELETED)},
        [FEED_RENUMBERED] = {"a mirror's list of renumbered entities", "entity_id", RENUMBERED,
                             COUNT_OF(RENUMBERED)},
    };
    *model =
        (struct model){.name = feed_table_name(feed, which), .purpose = "an inbox", .ours = true};
    if (feed->kind == FEED_INBOX && which == FEED_TABLE) {
        model_inbox(model, feed);
        return;
    }
    model->purpose = TABLES[which].purpose;
    model->key = TABLES[which].key;
    model->grows = which == FEED_TABLE;
    model_add_all(model, TABLES[which].columns, TABLES[which].count);
}

bool feeds_share_lease(const struct feed_settings *a, const struct feed_settings *b)
{
    return strcmp(a->table.sql, b->table.sql) == 0 && strcmp(a->source, b->source) == 0;
}
