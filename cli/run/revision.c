#include "cli/run/revision.h"

#include "cli/settings/assign.h"
#include "cli/settings/values.h"

#include <sys/stat.h>

/* Of the process's settings, those that a reload applies. */
#define RELOADED " table log_level auto_migrate shutdown_grace "

static void complain(struct revision *revision, char *problem)
{
    *APPEND(revision->problems.items, revision->problems.count) = problem;
}

/* Beside flags that name a table, a file that gives nothing would pass for the defaults. */
static bool check_file(struct revision *revision, const char *path)
{
    struct stat file;
    if (!path || stat(path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        complain(revision, memory_format("%s: only a regular file can be read again", path));
    else if (file.st_size == 0)
        complain(revision, memory_format("%s: it is empty", path));
    return revision->problems.count == 0;
}

static void compare_process(struct revision *revision, const struct settings *started)
{
    struct declared *declared = &revision->settings.declared;
    struct list names = {0};
    assign_compare(SCOPE_PROCESS, started, &revision->settings, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!value_is_listed(RELOADED, names.items[i]))
            list_add(&revision->restarts, names.items[i]);
    list_free(&names);
    if (declared_uses_kafka(declared) && !started->kafka.brokers)
        complain(revision, memory_text("the sidecar was started without brokers, and setting them "
                                       "needs a restart"));
    for (size_t i = 0; i < declared->outbox_count; i++)
        declared->outboxes[i].timed = started->http != NULL;
}

static bool is_same_table(const struct declared *a, size_t in_a, const struct declared *b,
                          size_t in_b)
{
    const struct feed_settings *feed = declared_feed(a, in_a);
    const struct feed_settings *other = declared_feed(b, in_b);
    if (feed || other)
        return feed && other && feeds_share_lease(feed, other);
    return strcmp(declared_table(a, in_a)->sql, declared_table(b, in_b)->sql) == 0;
}

/* Tables mostly keep their order, so the search starts at a likely index. */
static size_t find_origin(const struct declared *running, size_t likely,
                          const struct declared *declared, size_t index)
{
    size_t count = declared_count(running);
    for (size_t i = 0; i < count; i++)
        if (is_same_table(running, (likely + i) % count, declared, index))
            return (likely + i) % count;
    return SIZE_MAX;
}

static void compare_outboxes(const struct outbox_settings *old, const struct outbox_settings *new,
                             struct list *names)
{
    assign_compare(SCOPE_OUTBOX, old, new, names);
    if (old->retention_is_set != new->retention_is_set && !list_has(names, "retention"))
        list_add(names, "retention");
    if (strcmp(old->table.sql, new->table.sql) != 0)
        list_add(names, "table");
}

static char *name_changes(const struct declared *running, size_t origin,
                          const struct declared *declared, size_t index)
{
    const struct feed_settings *feed = declared_feed(declared, index);
    struct list names = {0};
    if (feed)
        assign_compare(feed->kind == FEED_INBOX ? SCOPE_INBOX : SCOPE_MIRROR,
                       declared_feed(running, origin), feed, &names);
    else
        compare_outboxes(&running->outboxes[origin], &declared->outboxes[index], &names);
    struct buffer joined = {0};
    for (size_t i = 0; i < names.count; i++) {
        buffer_separate(&joined, ", ");
        buffer_add_text(&joined, names.items[i]);
    }
    list_free(&names);
    return joined.size ? buffer_take(&joined) : NULL;
}

static void compare_tables(struct revision *revision, const struct declared *running)
{
    const struct declared *declared = &revision->settings.declared;
    revision->count = declared_count(declared);
    revision->origins = memory_zeroed(revision->count, sizeof *revision->origins);
    revision->changes = memory_zeroed(revision->count, sizeof *revision->changes);
    revision->rearranges = revision->count != declared_count(running);
    for (size_t i = 0, likely = 0; i < revision->count; i++) {
        size_t origin = revision->origins[i] = find_origin(running, likely, declared, i);
        if (origin != SIZE_MAX) {
            revision->changes[i] = name_changes(running, origin, declared, i);
            likely = origin + 1;
        }
        revision->rearranges = revision->rearranges || origin != i || revision->changes[i];
    }
}

struct revision *revision_read(const struct invocation *invocation, const struct declared *running)
{
    struct revision *revision = memory_zeroed(1, sizeof *revision);
    if (check_file(revision, invocation->settings->config))
        settings_load(&revision->settings, invocation->argc, invocation->argv,
                      invocation->environment, NEEDS_TABLES | NEEDS_BROKERS, &revision->problems);
    settings_hide_secrets(&revision->settings, invocation->log);
    if (revision->problems.count == 0)
        compare_process(revision, invocation->settings);
    if (revision->problems.count == 0)
        compare_tables(revision, running);
    return revision;
}

bool revision_is_fresh(const struct revision *revision, size_t index)
{
    return revision->origins[index] == SIZE_MAX || revision->changes[index];
}

void revision_keep_unchanged(struct revision *revision, const struct declared *running)
{
    struct declared *declared = &revision->settings.declared;
    for (size_t i = 0; i < revision->count; i++) {
        size_t origin = revision->origins[i];
        if (revision_is_fresh(revision, i))
            continue;
        share_drop(declared_share(declared, i));
        share_hold(declared_share(running, origin));
        if (i < declared->outbox_count)
            declared->outboxes[i] = running->outboxes[origin];
        else
            declared->feeds[i - declared->outbox_count] = *declared_feed(running, origin);
    }
}

static const char *name_of(const struct declared *declared, size_t index)
{
    const struct feed_settings *feed = declared_feed(declared, index);
    return feed ? feed->name : declared_table(declared, index)->display;
}

void revision_tell(const struct revision *revision, const struct declared *running, struct log *log)
{
    const struct declared *declared = &revision->settings.declared;
    bool *stays = memory_zeroed(declared_count(running), sizeof *stays);
    for (size_t i = 0; i < revision->count; i++) {
        if (revision->origins[i] == SIZE_MAX)
            log_write(log, LOG_LEVEL_INFO, name_of(declared, i), "added to the settings");
        else
            stays[revision->origins[i]] = true;
        if (revision->changes[i])
            log_write(log, LOG_LEVEL_INFO, name_of(declared, i), "changed in the settings: %s",
                      revision->changes[i]);
    }
    for (size_t i = 0; i < declared_count(running); i++)
        if (!stays[i])
            log_write(log, LOG_LEVEL_INFO, name_of(running, i), "removed from the settings");
    free(stays);
}

void revision_free(struct revision *revision)
{
    if (!revision)
        return;
    for (size_t i = 0; i < revision->count; i++)
        free(revision->changes[i]);
    free(revision->changes);
    free(revision->origins);
    list_free(&revision->restarts);
    list_free(&revision->problems);
    settings_free(&revision->settings);
    free(revision);
}
