#include "migrate/grants.h"

#include "migrate/capture.h"
#include "migrate/feeds.h"
#include "runtime/pg/quote.h"
#include "schema/layout.h"

const struct grant GRANTS_OWN[] = {
    {"SELECT", "pgcrier.version"},
    {"SELECT, UPDATE", "pgcrier.outbox"},
    {"SELECT, UPDATE", "pgcrier.lease"},
    {"SELECT, INSERT, UPDATE", "pgcrier.incarnation"},
    {PRIVILEGES_ALL, "pgcrier.sidecar"},
    {PRIVILEGES_ALL, "pgcrier.claim"},
    {PRIVILEGES_ALL, "pgcrier.failure"},
    {"SELECT, INSERT, DELETE", "pgcrier.discarded"},
    {"SELECT", "pgcrier.capture"},
    {"SELECT, UPDATE", "pgcrier.feed"},
    {PRIVILEGES_ALL, "pgcrier.schedule"},
    {PRIVILEGES_ALL, "pgcrier.fault"},
    {"UPDATE", "pgcrier.migration"},
    {"SELECT", "pgcrier.shape"},
    {PRIVILEGES_ALL, "pgcrier.watched"},
    {PRIVILEGES_ALL, "pgcrier.gap"},
    {"SELECT, INSERT", "pgcrier.skipped"},
    {PRIVILEGES_ALL, "pgcrier.receipt"},
    {PRIVILEGES_ALL, "pgcrier.progress"},
    {"SELECT", "pgcrier.capture_set"},
    {NULL, NULL},
};

static void grant_sequence(struct buffer *script, const struct outbox_settings *outbox,
                           const char *role)
{
    char *id = name_parse_column(layout_row(outbox)->id);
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

static void advise_application(struct buffer *script, const struct outbox_settings *outbox)
{
    if (capture_source(outbox))
        return;
    privileges_advise(script, "INSERT", outbox->table.sql);
    /* Django and others ask for the new row's id with RETURNING. */
    char *id = name_parse_column(layout_row(outbox)->id);
    char *quoted = quote_name(id);
    char *returning = memory_format("SELECT (%s)", quoted);
    privileges_advise(script, returning, outbox->table.sql);
    free(returning);
    free(quoted);
    free(id);
    if (outbox->entity.source_table.name)
        privileges_advise(script, "SELECT, INSERT, UPDATE", outbox->entity.source_table.sql);
}

/* For pgcrier.record() and the schedule functions. */
static void advise_calls(struct buffer *script)
{
    privileges_advise(script, "USAGE", "SCHEMA pgcrier");
    privileges_advise(script, "SELECT", "pgcrier.outbox");
    privileges_advise(script, PRIVILEGES_ALL, "pgcrier.schedule");
}

/* INSERT is for schedules, and DELETE for retention and discarding. */
static const char *outbox_privileges(const struct outbox_settings *outbox)
{
    if (layout_leaves_rows(outbox))
        return outbox->retention_is_set && outbox->retention_ms != DURATION_FOREVER
                   ? "SELECT, DELETE"
                   : "SELECT";
    bool updates = outbox->after_publish != AFTER_PUBLISH_DELETE && !layout_only_reads(outbox);
    return updates ? PRIVILEGES_ALL : "SELECT, INSERT, DELETE";
}

void grants_write(struct buffer *script, const struct declared *declared, const char *role_name)
{
    char *role = quote_name(role_name);
    privileges_grant(script, "pgcrier", GRANTS_OWN, role);
    buffer_format(script, "GRANT EXECUTE ON FUNCTION pgcrier.snapshot_initial TO %s;\n", role);
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        const struct grant needed[] = {{outbox_privileges(outbox), outbox->queue.sql}, {0}};
        privileges_grant(script, outbox->queue.schema, needed, role);
        grant_sequence(script, outbox, role);
    }
    for (size_t i = 0; i < declared->feed_count; i++)
        feeds_grant(script, &declared->feeds[i], role);

    buffer_add_text(script, "\n-- The application's role needs no more than this:\n");
    for (size_t i = 0; i < declared->outbox_count; i++)
        advise_application(script, &declared->outboxes[i]);
    for (size_t i = 0; i < declared->feed_count; i++)
        feeds_advise(script, &declared->feeds[i]);
    if (declared->outbox_count)
        advise_calls(script);
    free(role);
}
