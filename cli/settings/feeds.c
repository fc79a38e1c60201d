#include "cli/settings/feeds.h"

static void name_beside(struct table_name *name, const struct table_name *table, const char *suffix)
{
    char *derived = name_derive(table->name, suffix);
    table_name_set(name, table->schema, derived);
    free(derived);
}

static bool same_columns(const struct pairs *a, const struct pairs *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = pairs_get(b, a->items[i].name) &&
               strcmp(pairs_get(b, a->items[i].name), a->items[i].value) == 0;
    return same;
}

static const char *find_problem(const struct declared *declared, const struct feed_settings *feed)
{
    if (feed->topics.count == 0 || (feed->kind == FEED_MIRROR && feed->topics.count > 1))
        return feed->kind == FEED_MIRROR ? "a mirror takes one topic" : "an inbox needs topics";
    for (size_t i = 1; i < feed->topics.count; i++)
        if (list_has(&(struct list){feed->topics.items, i}, feed->topics.items[i]))
            return "a topic is named twice";
    for (const struct feed_settings *other = declared->feeds; other < feed; other++) {
        if (strcmp(other->table.sql, feed->table.sql) != 0)
            continue;
        if (feed->kind == FEED_MIRROR || other->kind == FEED_MIRROR ||
            strcmp(other->source, feed->source) == 0)
            return "it is named twice";
        if (!same_columns(&feed->columns, &other->columns) ||
            feed->max_attempts != other->max_attempts)
            return "the sources of one inbox need the same columns and max_attempts";
    }
    return NULL;
}

static void release(void *data)
{
    struct feed_settings *feed = data;
    assign_free(feed->kind == FEED_INBOX ? SCOPE_INBOX : SCOPE_MIRROR, feed);
    table_name_free(&feed->table);
    table_name_free(&feed->offsets);
    table_name_free(&feed->deleted);
    table_name_free(&feed->renumbered);
}

static void declare(struct settings *settings, struct sources *sources, size_t index)
{
    const struct item *item = &sources->items[index];
    struct feed_settings made = {.kind = item->scope == SCOPE_INBOX ? FEED_INBOX : FEED_MIRROR,
                                 .source = ""};
    struct error error;
    if (!table_name_parse(&made.table, item->table, &error)) {
        sources_complain(sources, "%s: table: %s", item->place, error.message);
        return;
    }
    struct feed_settings *feed = APPEND(settings->declared.feeds, settings->declared.feed_count);
    *feed = made;
    size_t first_string = settings->strings.count;
    assign_all(settings, sources, item->scope, feed, index);
    name_beside(&feed->offsets, &feed->table, "_offsets");
    name_beside(&feed->deleted, &feed->table, "_deleted");
    name_beside(&feed->renumbered, &feed->table, "_renumbered");
    feed->name = feed->table.display;
    if (feed->kind == FEED_INBOX && feed->topics.count) {
        feed->source_from_topic = !*feed->source;
        feed->source = feed->source_from_topic ? feed->topics.items[0] : feed->source;
        feed->name =
            settings_keep(settings, memory_format("%s from %s", feed->table.display, feed->source));
    }
    feed->share = settings_share(settings, first_string, feed, sizeof made, release);
    const char *problem = find_problem(&settings->declared, feed);
    if (problem)
        sources_complain(sources, "%s: %s: %s", item->place, feed->table.display, problem);
}

static void choose(struct settings *settings)
{
    struct declared *declared = &settings->declared;
    struct list chosen = {0};
    struct list found = {0};
    settings_qualify_tables(settings, &chosen);
    size_t kept = 0;
    for (size_t i = 0; i < declared->feed_count; i++) {
        if (list_has(&chosen, declared->feeds[i].table.sql)) {
            list_add(&found, declared->feeds[i].table.sql);
            declared->feeds[kept++] = declared->feeds[i];
        } else {
            share_drop(declared->feeds[i].share);
        }
    }
    settings->arguments.is_narrowed |= kept < declared->feed_count;
    declared->feed_count = kept;
    /* The other names are those of outboxes. */
    struct list others = {0};
    for (size_t t = 0; t < chosen.count; t++)
        if (!list_has(&found, chosen.items[t]))
            list_add(&others, settings->tables.items[t]);
    list_free(&settings->tables);
    settings->tables = others;
    list_free(&found);
    list_free(&chosen);
}

void feeds_declare(struct settings *settings, struct sources *sources)
{
    for (size_t i = 0; i < sources->item_count && !sources->given_up; i++)
        if (sources->items[i].scope != SCOPE_OUTBOX && sources->items[i].table)
            declare(settings, sources, i);
    const struct assignment *tables = assign_find(sources, SCOPE_PROCESS, "table", SIZE_MAX);
    if (tables && tables->rank != RANK_FILE)
        choose(settings);
}
