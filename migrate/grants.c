#include "migrate/grants.h"

#include "migrate/capture.h"
#include "runtime/pg/quote.h"
#include "runtime/text.h"

#define EVERYTHING "SELECT, INSERT, UPDATE, DELETE"

const struct grant GRANTS_OWN[] = {
    {"SELECT", "pgcrier.version"},       {"SELECT, UPDATE", "pgcrier.outbox"},
    {"SELECT, UPDATE", "pgcrier.lease"}, {"SELECT, INSERT, UPDATE", "pgcrier.incarnation"},
    {EVERYTHING, "pgcrier.sidecar"},     {EVERYTHING, "pgcrier.claim"},
    {EVERYTHING, "pgcrier.failure"},     {"SELECT, INSERT, DELETE", "pgcrier.discarded"},
    {"SELECT", "pgcrier.capture"},       {"SELECT, UPDATE", "pgcrier.feed"},
    {EVERYTHING, "pgcrier.schedule"},    {NULL, NULL},
};

/* `grants` ends with an empty one. */
static void grant(struct buffer *script, const char *schema, const struct grant *grants,
                  const char *role)
{
    buffer_add_text(script, "GRANT USAGE ON SCHEMA ");
    quote_add_name(script, schema);
    buffer_format(script, " TO %s;\n", role);
    for (; grants->table; grants++)
        buffer_format(script, "GRANT %s ON %s TO %s;\n", grants->privileges, grants->table, role);
}

static void grant_sequence(struct buffer *script, const struct outbox_settings *outbox,
                           const char *role)
{
    char *id = name_parse_column(outbox->layout == LAYOUT_CUSTOM ? outbox->custom.id : "id");
    struct buffer body = {0};
    buffer_add_text(&body, "DECLARE s text := pg_get_serial_sequence(");
    quote_add_literal(&body, outbox->queue.sql);
    buffer_add_text(&body, ", ");
    quote_add_literal(&body, id);
    buffer_add_text(&body, "); BEGIN IF s IS NOT NULL THEN EXECUTE concat('GRANT SELECT, USAGE ON "
                           "SEQUENCE ', s, ' TO ', ");
    quote_add_literal(&body, role);
    buffer_add_text(&body, "); END IF; END");
    buffer_add_text(script, "DO ");
    quote_add_dollars(script, buffer_text(&body));
    buffer_add_text(script, ";\n");
    buffer_free(&body);
    free(id);
}

static void advise(struct buffer *script, const char *privileges, const char *objects)
{
    buffer_format(script, "-- GRANT %s ON ", privileges);
    text_add_printable(script, slice_of(objects));
    buffer_add_text(script, " TO application;\n");
}

static void advise_application(struct buffer *script, const struct outbox_settings *outbox)
{
    if (capture_source(outbox))
        return;
    advise(script, "INSERT", outbox->table.sql);
    if (!outbox->entity.source_table.name)
        return;
    advise(script, "SELECT, INSERT, UPDATE", outbox->entity.source_table.sql);
    advise(script, "USAGE", "SCHEMA pgcrier");
    advise(script, "SELECT", "pgcrier.outbox");
}

struct feed_grants grants_of_feed(const struct feed_settings *feed)
{
    bool deletes = feed->kind == FEED_MIRROR || feed->retention_ms != DURATION_FOREVER;
    return (struct feed_grants){{
        {deletes ? EVERYTHING : "SELECT, INSERT, UPDATE", feed->table.sql},
        {"SELECT, INSERT, UPDATE", feed->offsets.sql},
        {"SELECT, INSERT, UPDATE", feed->kind == FEED_MIRROR ? feed->deleted.sql : NULL},
    }};
}

static void grant_feed(struct buffer *script, const struct feed_settings *feed, const char *role)
{
    grant(script, feed->table.schema, grants_of_feed(feed).each, role);
    /* Only its owner can add a column to a mirror. */
    if (feed->kind == FEED_MIRROR)
        buffer_format(script, "ALTER TABLE %s OWNER TO %s;\n", feed->table.sql, role);
}

static void advise_worker(struct buffer *script, const struct feed_settings *feed)
{
    advise(script, feed->kind == FEED_INBOX ? "SELECT, UPDATE" : "SELECT", feed->table.sql);
    if (feed->kind != FEED_INBOX)
        return;
    advise(script, "USAGE", "SCHEMA pgcrier");
    advise(script, "SELECT", "pgcrier.feed");
}

void grants_write(struct buffer *script, const struct declared *declared, const char *role_name)
{
    char *role = quote_name(role_name);
    grant(script, "pgcrier", GRANTS_OWN, role);
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        /* INSERT is for schedules. */
        bool updates = outbox->after_publish != AFTER_PUBLISH_DELETE;
        const struct grant needed[] = {
            {updates ? EVERYTHING : "SELECT, INSERT, DELETE", outbox->queue.sql}, {0}};
        grant(script, outbox->queue.schema, needed, role);
        grant_sequence(script, outbox, role);
    }
    for (size_t i = 0; i < declared->feed_count; i++)
        grant_feed(script, &declared->feeds[i], role);

    buffer_add_text(script, "\n-- The application's role needs no more than this:\n");
    for (size_t i = 0; i < declared->outbox_count; i++)
        advise_application(script, &declared->outboxes[i]);
    for (size_t i = 0; i < declared->feed_count; i++)
        advise_worker(script, &declared->feeds[i]);
    free(role);
}
