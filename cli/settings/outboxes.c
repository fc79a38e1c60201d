#include "cli/settings/outboxes.h"

#include "cli/settings/formats.h"
#include "cli/settings/sinks.h"
#include "schema/captured.h"
#include "schema/layout.h"
#include "schema/template.h"

struct entry {
    struct settings *settings;
    struct sources *sources;
    struct outbox_settings *outbox;
    size_t item;
};

static bool was_set(const struct entry *entry, const char *name)
{
    return assign_find(entry->sources, SCOPE_OUTBOX, name, entry->item) != NULL;
}

static void require(const struct entry *entry, bool holds, const char *problem)
{
    if (holds)
        return;
    bool in_file = entry->item != SIZE_MAX;
    sources_complain(entry->sources, "%s%s%s: %s",
                     in_file ? entry->sources->items[entry->item].place : "", in_file ? ": " : "",
                     entry->outbox->table.display, problem);
}

static void complete_topic(const struct entry *entry)
{
    struct outbox_settings *outbox = entry->outbox;
    if (outbox->format == FORMAT_RAYTREE && !outbox->key)
        outbox->key = "{entity_type}:{entity_id}";
    if (formats_complete(entry->settings, outbox) || was_set(entry, "topic"))
        return;
    if (outbox->format == FORMAT_RAYTREE) {
        outbox->topic = "entity_changes";
    } else if (layout_of(outbox)->default_topic) {
        outbox->topic = layout_of(outbox)->default_topic;
    } else if (outbox->custom.topic) {
        outbox->topic = "";
    } else {
        outbox->topic = settings_keep(entry->settings, outbox_stem(outbox));
        outbox->topic_from_name = true;
        require(entry, SINK_RULES[outbox->sink].allows_topic(slice_of(outbox->topic)),
                "its name makes no legal topic name; set topic");
    }
}

/* The setting has two names. The second is assigned last, so it would win from a lower rank too. */
static void complete_mask_key(const struct entry *entry)
{
    const struct assignment *first =
        assign_find(entry->sources, SCOPE_OUTBOX, "mask_key_file", entry->item);
    const struct assignment *second =
        assign_find(entry->sources, SCOPE_OUTBOX, "entity.mask_key_file", entry->item);
    if (first && second && first->rank > second->rank)
        entry->outbox->entity.mask_key_file =
            settings_keep(entry->settings, memory_text(first->value));
}

static void complete_entity(const struct entry *entry)
{
    struct outbox_settings *outbox = entry->outbox;
    const struct entity_settings *entity = &outbox->entity;
    complete_mask_key(entry);
    if (entity->captures.count) {
        struct error error;
        require(entry, entity->state.count == 0,
                "entity.capture publishes every column, so entity.state does not go with it; use "
                "entity.include");
        require(entry, !entity->source_table.name,
                "entity.capture and entity.source_table do not go together");
        require(entry, captured_complete(outbox, &error), error.message);
    } else {
        require(entry, entity->exclude.count == 0 && !entity->old_state,
                "entity.exclude and entity.old_state need entity.capture");
        require(entry,
                !entity->include.count && !entity->mask.count && !entity->where &&
                    !entity->skip_unchanged && !entity->context.count && !entity->snapshot,
                "entity.include, mask, where, skip_unchanged, context and snapshot need "
                "entity.capture");
    }
    require(entry, !entity->old_state || outbox->format != FORMAT_CLOUDEVENTS,
            "format: cloudevents has no place for entity.old_state");
    if (!entity->source_table.name)
        return;
    require(entry, entity->key.count > 0, "entity.source_table needs entity.key");
    for (size_t i = 0; i < entity->key.count; i++)
        require(entry, pairs_get(&entity->state, entity->key.items[i]),
                "each name in entity.key needs its type in entity.state");
}

static void complete_custom(const struct entry *entry)
{
    struct outbox_settings *outbox = entry->outbox;
    const struct row_sql *custom = &outbox->custom;
    if (!custom->pending && !was_set(entry, "after_publish") &&
        outbox->progress != PROGRESS_RECEIPTS)
        outbox->after_publish = AFTER_PUBLISH_DELETE;
    if (!custom->pending && outbox->progress == PROGRESS_AUTO &&
        outbox->after_publish != AFTER_PUBLISH_DELETE)
        outbox->progress = PROGRESS_RECEIPTS;
    require(entry, custom->payload, "layout: custom needs custom.payload");
    /* The event id would come from xmin, so an update or a restore would send a row again. */
    require(entry,
            outbox->progress != PROGRESS_RECEIPTS ||
                outbox->after_publish == AFTER_PUBLISH_DELETE || custom->event_id ||
                custom->created_at,
            "receipts need custom.event_id or custom.created_at to tell rows apart; if ids are "
            "never used again, set custom.created_at: \"'epoch'\"");
    require(entry,
            outbox->after_publish == AFTER_PUBLISH_DELETE ||
                outbox->progress == PROGRESS_RECEIPTS || (custom->pending && custom->mark),
            "keeping delivered rows needs custom.pending and custom.mark; or set after_publish: "
            "delete, or progress: receipts");
    require(entry, !custom->due_at || outbox->progress != PROGRESS_RECEIPTS,
            "custom.due_at does not go with receipts; set custom.pending and custom.mark, or "
            "after_publish: delete");
    require(entry, outbox->after_publish != AFTER_PUBLISH_SCRUB || custom->scrub,
            "after_publish: scrub needs custom.scrub");
}

static void complete_format(const struct entry *entry)
{
    struct outbox_settings *outbox = entry->outbox;
    struct creation_settings *creation = &outbox->creation;
    if (!was_set(entry, "create_topics"))
        creation->enabled = creation->partitions || creation->replicas || creation->config.count;
    require(entry,
            outbox->format == FORMAT_DEBEZIUM || !layout_of(outbox)->has_entities ||
                (!was_set(entry, "debezium.decimals") && !was_set(entry, "debezium.prefix")),
            "debezium.decimals and debezium.prefix need format: debezium");
    const char *problem = formats_problem(outbox);
    require(entry, !problem, problem);
}

static void complete(const struct entry *entry)
{
    struct outbox_settings *outbox = entry->outbox;
    assign_all(entry->settings, entry->sources, SCOPE_OUTBOX, outbox, entry->item);
    const char *suffix = layout_of(outbox)->copy_suffix;
    char *queue =
        suffix ? name_derive(outbox->table.name, suffix) : memory_text(outbox->table.name);
    table_name_set(&outbox->queue, outbox->table.schema, queue);
    free(queue);
    outbox->timed = entry->settings->http != NULL;
    outbox->retention_is_set = was_set(entry, "retention");
    complete_topic(entry);
    if (layout_of(outbox)->has_entities)
        complete_entity(entry);
    if (!layout_of(outbox)->row)
        complete_custom(entry);
    complete_format(entry);
    struct error error;
    require(entry, sink_settings_complete(outbox, &error), error.message);
}

static void compare_with_earlier(const struct entry *entry)
{
    for (const struct outbox_settings *other = entry->settings->declared.outboxes;
         other < entry->outbox && !entry->sources->given_up; other++) {
        bool same = strcmp(other->queue.sql, entry->outbox->queue.sql) == 0;
        require(entry, !same, "it is named twice");
        if (same || other->sink != entry->outbox->sink || !other->topic_from_name ||
            !entry->outbox->topic_from_name || strcmp(other->topic, entry->outbox->topic) != 0)
            continue;
        char *problem =
            memory_format("its default topic, %s, is also that of %s; set topic for each",
                          other->topic, other->table.display);
        require(entry, false, problem);
        free(problem);
    }
}

static void release(void *data)
{
    struct outbox_settings *outbox = data;
    assign_free(SCOPE_OUTBOX, outbox);
    table_name_free(&outbox->table);
    table_name_free(&outbox->queue);
    table_name_free(&outbox->entity.capture);
}

static struct outbox_settings *declare(struct settings *settings, struct sources *sources,
                                       const char *table, size_t item)
{
    struct declared *declared = &settings->declared;
    struct outbox_settings outbox = {0};
    struct error error;
    if (!table_name_parse(&outbox.table, table, &error)) {
        sources_complain(sources, "%s: table: %s", sources->items[item].place, error.message);
        return NULL;
    }
    struct entry entry = {settings, sources, APPEND(declared->outboxes, declared->outbox_count),
                          item};
    *entry.outbox = outbox;
    size_t first_string = settings->strings.count;
    complete(&entry);
    entry.outbox->share =
        settings_share(settings, first_string, entry.outbox, sizeof outbox, release);
    compare_with_earlier(&entry);
    return entry.outbox;
}

/* Whether the file's own setting `table` names one that is not among the chosen. */
static bool hides_file_tables(struct sources *sources, const struct list *chosen)
{
    size_t count;
    const struct assignment *written =
        sources_find(sources, option_for_flag("table", ""), RANK_FILE, 0, &count);
    bool hides = false;
    for (size_t i = 0; i < count && !hides; i++) {
        struct table_name table = {0};
        struct error error;
        hides = table_name_parse(&table, written[i].value, &error) && !list_has(chosen, table.sql);
        table_name_free(&table);
    }
    return hides;
}

/* The file's outboxes have all been checked, also those that are not chosen. */
static void choose(struct settings *settings, struct sources *sources, bool only_those)
{
    struct declared *declared = &settings->declared;
    const struct list *tables = &settings->tables;
    struct list chosen = {0};
    struct list known = {0};
    settings_qualify_tables(settings, &chosen);
    size_t kept = 0;
    for (size_t i = 0; i < declared->outbox_count; i++) {
        struct outbox_settings *outbox = &declared->outboxes[i];
        bool named = list_has(&chosen, outbox->table.sql) || list_has(&chosen, outbox->queue.sql);
        if (named) {
            list_add(&known, outbox->table.sql);
            list_add(&known, outbox->queue.sql);
        }
        if (named || !only_those)
            declared->outboxes[kept++] = *outbox;
        else
            share_drop(outbox->share);
    }
    settings->arguments.is_narrowed |=
        kept < declared->outbox_count || (only_those && hides_file_tables(sources, &chosen));
    declared->outbox_count = kept;
    for (size_t t = 0; t < tables->count && !sources->given_up; t++)
        if (!list_has(&known, chosen.items[t]))
            declare(settings, sources, tables->items[t], SIZE_MAX);
    list_free(&known);
    list_free(&chosen);
}

void outboxes_declare(struct settings *settings, struct sources *sources)
{
    for (size_t i = 0; i < sources->item_count && !sources->given_up; i++)
        if (sources->items[i].scope == SCOPE_OUTBOX && sources->items[i].table)
            declare(settings, sources, sources->items[i].table, i);
    const struct assignment *tables = assign_find(sources, SCOPE_PROCESS, "table", SIZE_MAX);
    settings->arguments.has_table_flag = tables && tables->rank == RANK_FLAG;
    choose(settings, sources, tables && tables->rank != RANK_FILE);
    /* With no outbox at all, mistakes in the defaults are still worth telling. */
    if (settings->declared.outbox_count == 0) {
        struct outbox_settings none = {0};
        assign_all(settings, sources, SCOPE_OUTBOX, &none, SIZE_MAX);
        release(&none);
    }
    for (const struct assignment *a = sources->assignments;
         a < sources->assignments + sources->count; a++) {
        if (a->used || (a->rank == RANK_FILE_ITEM && !sources->items[a->item].table))
            continue;
        if (a->option->layouts)
            sources_complain(sources, "%s: it applies only to layout: %s", a->place,
                             option_layout(a->option));
        else if (a->option->sinks)
            sources_complain(sources, "%s: it applies only to sink: %s", a->place,
                             option_sink(a->option));
    }
}
