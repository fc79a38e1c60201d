#include "schema/layout.h"

static const struct row_sql ENTITY = {.id = "id",
                                      .pending = "NOT published",
                                      .mark = "published = true",
                                      .created_at = "\"timestamp\"",
                                      .key = "entity_id"};
static const struct row_sql EVENTS = {.id = "id",
                                      .pending = "NOT published",
                                      .mark = "published = true",
                                      .created_at = "created_at",
                                      .topic = "topic",
                                      .key = "key",
                                      .payload = "payload",
                                      .headers = "headers"};

const char *const LAYOUT_NAMES[] = {"entity", "events", "debezium", "custom", NULL};

static const struct layout_spec LAYOUTS[] = {
    [LAYOUT_ENTITY] = {.purpose = "an outbox of layout entity",
                       .row = &ENTITY,
                       .has_entities = true,
                       .distinction = "correlation_id"},
    [LAYOUT_EVENTS] = {.purpose = "an outbox of layout events", .row = &EVENTS},
    [LAYOUT_DEBEZIUM] = {.purpose = "the copy of a Debezium outbox",
                         .row = &EVENTS,
                         .copy_suffix = "_pgcrier",
                         .payload_type = "bytea",
                         .default_topic = "outbox.event.{aggregatetype}"},
    [LAYOUT_CUSTOM] = {.purpose = "an outbox of layout custom"},
};

const struct layout_spec *layout_of(const struct outbox_settings *outbox)
{
    return &LAYOUTS[outbox->layout];
}

const struct row_sql *layout_row(const struct outbox_settings *outbox)
{
    return layout_of(outbox)->row ? layout_of(outbox)->row : &outbox->custom;
}

const struct catalog_column *layout_unordered_key(const struct outbox_settings *outbox,
                                                  const struct catalog_table *table)
{
    if (layout_of(outbox)->row)
        return NULL;
    char *name = name_parse_column(outbox->custom.id);
    const struct catalog_column *column = catalog_column(table, name);
    free(name);
    unsigned type = column ? column->base_type : 0;
    return type == PG_UUID || type == PG_TEXT || type == PG_VARCHAR ? column : NULL;
}

char *layout_id_column(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    return name_parse_column(layout_unordered_key(outbox, table) ? POSITION_COLUMN
                                                                 : layout_row(outbox)->id);
}

bool layout_has_receipts(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    if (outbox->progress != PROGRESS_AUTO || !layout_of(outbox)->row)
        return outbox->progress == PROGRESS_RECEIPTS;
    /* RayTree's own library writes that column. */
    return table->kind ? !catalog_column(table, "published") : outbox->format != FORMAT_RAYTREE;
}

bool layout_has_marks(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    if (!layout_of(outbox)->row)
        return outbox->custom.pending != NULL;
    return !layout_has_receipts(outbox, table) || catalog_column(table, "published");
}

bool layout_only_reads(const struct outbox_settings *outbox)
{
    return outbox->progress == PROGRESS_RECEIPTS && outbox->after_publish == AFTER_PUBLISH_KEEP;
}

bool layout_leaves_rows(const struct outbox_settings *outbox)
{
    return !layout_of(outbox)->row && layout_only_reads(outbox);
}
