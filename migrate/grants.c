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
    {"SELECT", "pgcrier.capture"},       {NULL, NULL},
};

static void grant(struct buffer *script, const char *privileges, const struct table_name *table,
                  const char *role)
{
    char *schema = quote_name(table->schema);
    buffer_format(script, "GRANT USAGE ON SCHEMA %s TO %s;\nGRANT %s ON %s TO %s;\n", schema, role,
                  privileges, table->sql, role);
    free(schema);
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
    buffer_add_text(
        &body,
        "); BEGIN IF s IS NOT NULL THEN EXECUTE concat('GRANT SELECT ON SEQUENCE ', s, ' TO ', ");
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

void grants_write(struct buffer *script, const struct declared *declared, const char *role_name)
{
    char *role = quote_name(role_name);
    buffer_format(script, "GRANT USAGE ON SCHEMA pgcrier TO %s;\n", role);
    for (const struct grant *own = GRANTS_OWN; own->table; own++)
        buffer_format(script, "GRANT %s ON %s TO %s;\n", own->privileges, own->table, role);
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        bool updates = outbox->after_publish != AFTER_PUBLISH_DELETE;
        grant(script, updates ? "SELECT, UPDATE, DELETE" : "SELECT, DELETE", &outbox->queue, role);
        grant_sequence(script, outbox, role);
    }
    buffer_add_text(script, "\n-- The application's role needs no more than this:\n");
    for (size_t i = 0; i < declared->outbox_count; i++)
        advise_application(script, &declared->outboxes[i]);
    free(role);
}
