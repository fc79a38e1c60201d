#include "cli/web/page/entries.h"

#define NAMES_SHOWN 3

const char *const ENTRY_STATE_NAMES[ENTRY_STATES] = {
    [ENTRY_STALLED] = "stalled",         [ENTRY_GAP] = "gap",
    [ENTRY_QUARANTINED] = "quarantined", [ENTRY_DEAD] = "dead messages",
    [ENTRY_RETRYING] = "retrying",       [ENTRY_PAUSED] = "paused",
    [ENTRY_UNKNOWN] = "unknown",         [ENTRY_OK] = "ok"};

static void add_names(struct buffer *out, const struct list *names)
{
    for (size_t i = 0; i < names->count && i < NAMES_SHOWN; i++)
        buffer_format(out, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > NAMES_SHOWN)
        buffer_format(out, " and %zu more", names->count - NAMES_SHOWN);
}

/* The conditions of pgcrier.health() that are no stall have the names of their states. */
static enum entry_state state_of(const char *condition)
{
    static const enum entry_state MILDER[] = {ENTRY_GAP, ENTRY_QUARANTINED, ENTRY_RETRYING,
                                              ENTRY_PAUSED};
    for (size_t i = 0; condition && i < COUNT_OF(MILDER); i++)
        if (strcmp(condition, ENTRY_STATE_NAMES[MILDER[i]]) == 0)
            return MILDER[i];
    return condition ? ENTRY_STALLED : ENTRY_OK;
}

static struct entry read_outbox(const struct monitor *monitor, size_t index)
{
    const struct outbox_settings *outbox = &monitor->surroundings->declared->outboxes[index];
    struct buffer about = {0};
    buffer_add_text(&about, outbox->entity.captures.count ? "capture of " : "outbox");
    add_names(&about, &outbox->entity.captures);
    buffer_format(&about, " to %s", SINK_RULES[outbox->sink].title);
    struct entry entry = {.index = index,
                          .name = outbox->queue.display,
                          .about = buffer_take(&about),
                          .cause = monitor_text(monitor, index, "cause"),
                          .capture = monitor_text(monitor, index, "capture"),
                          .since = monitor_text(monitor, index, "stalled_since")};
    entry.states[ENTRY_GAP] = entry.capture != NULL;
    entry.states[ENTRY_QUARANTINED] = monitor_figure(monitor, index, "quarantined") > 0;
    entry.states[monitor_text(monitor, index, "table")
                     ? state_of(monitor_text(monitor, index, "condition"))
                     : ENTRY_UNKNOWN] = true;
    if (entry.capture && entry.cause && strcmp(entry.capture, entry.cause) == 0)
        entry.capture = NULL;
    return entry;
}

static struct entry read_feed(const struct monitor *monitor, size_t index)
{
    const struct feed_settings *feed = &monitor->surroundings->declared->feeds[index];
    struct buffer about = {0};
    buffer_format(&about, "%s of ", feed_kind_name(feed));
    add_names(&about, &feed->topics);
    struct entry entry = {.feed = feed,
                          .index = index,
                          .name = feed->name,
                          .about = buffer_take(&about),
                          .cause = monitor_feed_text(monitor, index, "cause"),
                          .since = monitor_feed_text(monitor, index, "stalled_since")};
    entry.states[ENTRY_STALLED] = entry.cause != NULL;
    entry.states[ENTRY_DEAD] = monitor_feed_figure(monitor, index, "dead") > 0;
    entry.states[ENTRY_UNKNOWN] = !monitor_feed_text(monitor, index, "table");
    if (entry.states[ENTRY_DEAD] && !entry.cause)
        entry.cause = "workers have given messages up; pgcrier inbox list shows them";
    entry.states[ENTRY_OK] = !entry.cause && !entry.states[ENTRY_UNKNOWN];
    return entry;
}

static bool has_words(const struct entry *entry, const char *words)
{
    const char *const texts[] = {entry->name, entry->about, entry->cause, entry->capture};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] && strcasestr(texts[i], words))
            return true;
    return false;
}

static bool has_state(const struct entry *entry, const char *name)
{
    for (size_t state = 0; state < ENTRY_STATES; state++)
        if (entry->states[state] && strcmp(ENTRY_STATE_NAMES[state], name) == 0)
            return true;
    return false;
}

static bool passes(const struct entry *entry, const struct entry_filter *filter)
{
    return (!filter->words || has_words(entry, filter->words)) &&
           (!filter->state || !*filter->state || has_state(entry, filter->state)) &&
           (!filter->name || !*filter->name || strcmp(entry->name, filter->name) == 0);
}

/* Entries in the same state keep the order of the settings, so they do not jump about. */
static int compare(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    for (size_t state = 0; state < ENTRY_STATES; state++)
        if (a->states[state] != b->states[state])
            return a->states[state] ? -1 : 1;
    if (!a->feed != !b->feed)
        return a->feed ? 1 : -1;
    return (a->index > b->index) - (a->index < b->index);
}

struct entries entries_find(const struct monitor *monitor, const struct entry_filter *filter)
{
    const struct declared *declared = monitor->surroundings->declared;
    struct entries entries = {0};
    for (size_t i = 0; i < declared_count(declared); i++) {
        struct entry entry = declared_feed(declared, i)
                                 ? read_feed(monitor, i - declared->outbox_count)
                                 : read_outbox(monitor, i);
        for (size_t state = 0; state < ENTRY_STATES; state++)
            entries.in_state[state] += entry.states[state];
        if (passes(&entry, filter))
            *APPEND(entries.items, entries.count) = entry;
        else
            free(entry.about);
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare);
    return entries;
}

void entries_free(struct entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        free(entries->items[i].about);
    free(entries->items);
}
