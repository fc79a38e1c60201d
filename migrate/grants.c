#include "migrate/grants.h"

#include "migrate/capture.h"
#include "migrate/feeds.h"
#include "runtime/pg/quote.h"
#include "schema/layout.h"

const char *const GRANTEE_NAMES[] = {"sidecar", "application", "worker", "operator", NULL};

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
    {"SELECT", "pgcrier.added"},
    {"SELECT", "pgcrier.pruned"},
    {NULL, NULL},
};

/* What is being written, and for whom. */
struct granting {
    struct buffer *script;
    const struct declared *declared;
    const char *role; /* quoted */
};

static void grant_on(const struct granting *granting, const char *privileges,
                     const struct table_name *table)
{
    const struct grant grants[] = {{privileges, table->sql}, {0}};
    privileges_grant(granting->script, table->schema, grants, granting->role);
}

static void grant_own(const struct granting *granting, const char *privileges, const char *object)
{
    const struct grant grants[] = {{privileges, object}, {0}};
    privileges_grant(granting->script, "pgcrier", grants, granting->role);
}

static bool any_outbox(const struct declared *declared,
                       bool (*holds)(const struct outbox_settings *outbox))
{
    for (size_t i = 0; i < declared->outbox_count; i++)
        if (holds(&declared->outboxes[i]))
            return true;
    return false;
}

static bool is_captured(const struct outbox_settings *outbox)
{
    return capture_source(outbox) != NULL;
}

static bool captures_entities(const struct outbox_settings *outbox)
{
    return outbox->entity.capture.name != NULL;
}

static bool captures_many(const struct outbox_settings *outbox)
{
    return outbox->entity.many;
}

/* Whether others than a trigger may put events into it. */
static bool takes_schedules(const struct outbox_settings *outbox)
{
    return !is_captured(outbox) && !layout_leaves_rows(outbox);
}

/* INSERT is for schedules, and DELETE for retention and discarding. */
static const char *sidecar_privileges(const struct outbox_settings *outbox)
{
    if (layout_leaves_rows(outbox))
        return outbox->retention_is_set && outbox->retention_ms != DURATION_FOREVER
                   ? "SELECT, DELETE"
                   : "SELECT";
    bool updates = outbox->after_publish != AFTER_PUBLISH_DELETE && !layout_only_reads(outbox);
    return updates ? PRIVILEGES_ALL : "SELECT, INSERT, DELETE";
}

static void write_sidecar(const struct granting *granting)
{
    const struct declared *declared = granting->declared;
    privileges_grant(granting->script, "pgcrier", GRANTS_OWN, granting->role);
    grant_own(granting, "EXECUTE", "FUNCTION pgcrier.snapshot_initial");
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        grant_on(granting, sidecar_privileges(outbox), &outbox->queue);
        privileges_grant_sequences(granting->script, "SELECT, USAGE", SEQUENCES_ALL,
                                   outbox->queue.sql, granting->role);
    }
    for (size_t i = 0; i < declared->feed_count; i++)
        feeds_grant(granting->script, &declared->feeds[i], granting->role);
}

/* Django and others ask with RETURNING for the values that the server has filled in. */
static void let_insert(const struct granting *granting, const struct outbox_settings *outbox)
{
    char *id = name_parse_column(layout_of(outbox)->copy_suffix ? outbox->debezium.id_column
                                                                : layout_row(outbox)->id);
    char *quoted = quote_name(id);
    char *privileges = memory_format("INSERT, SELECT (%s)", quoted);
    grant_on(granting, privileges, &outbox->table);
    privileges_grant_defaults(granting->script, outbox->table.sql, id, granting->role);
    privileges_grant_sequences(granting->script, "USAGE", SEQUENCES_OF_DEFAULTS, outbox->table.sql,
                               granting->role);
    free(privileges);
    free(quoted);
    free(id);
}

static void write_application(const struct granting *granting)
{
    const struct declared *declared = granting->declared;
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        if (!captures_entities(outbox))
            let_insert(granting, outbox);
        if (outbox->entity.source_table.name)
            grant_on(granting, "SELECT, INSERT, UPDATE", &outbox->entity.source_table);
    }
    /* For pgcrier.record() and the schedule functions. */
    if (any_outbox(declared, takes_schedules)) {
        grant_own(granting, "SELECT", "pgcrier.outbox");
        grant_own(granting, PRIVILEGES_ALL, "pgcrier.schedule");
    }
    for (size_t i = 0; i < declared->feed_count; i++)
        if (declared->feeds[i].kind == FEED_MIRROR)
            grant_on(granting, "SELECT", &declared->feeds[i].table);
}

/* Several sources may share an inbox. */
static bool is_first_source(const struct declared *declared, const struct feed_settings *feed)
{
    for (const struct feed_settings *other = declared->feeds; other < feed; other++)
        if (strcmp(other->table.sql, feed->table.sql) == 0)
            return false;
    return true;
}

/* Returns whether there are any. */
static bool grant_inboxes(const struct granting *granting)
{
    const struct declared *declared = granting->declared;
    bool any = false;
    for (size_t i = 0; i < declared->feed_count; i++) {
        const struct feed_settings *feed = &declared->feeds[i];
        if (feed->kind != FEED_INBOX || !is_first_source(declared, feed))
            continue;
        grant_on(granting, "SELECT, UPDATE", &feed->table);
        any = true;
    }
    return any;
}

static void write_worker(const struct granting *granting)
{
    if (grant_inboxes(granting))
        grant_own(granting, "SELECT", "pgcrier.feed");
}

static void let_operate_outboxes(const struct granting *granting)
{
    static const struct grant GRANTS[] = {
        {"UPDATE (paused_at, revision)", "pgcrier.outbox"},
        {"SELECT", "pgcrier.lease"},
        {"SELECT", "pgcrier.claim"},
        {"SELECT, UPDATE, DELETE", "pgcrier.failure"},
        {"SELECT, INSERT", "pgcrier.discarded"},
        {"SELECT", "pgcrier.receipt"},
        {"SELECT", "pgcrier.progress"},
        {"SELECT", "pgcrier.capture_set"},
        {"SELECT", "pgcrier.watched"},
        {"SELECT", "pgcrier.gap"},
        {NULL, NULL},
    };
    const struct declared *declared = granting->declared;
    privileges_grant(granting->script, "pgcrier", GRANTS, granting->role);
    grant_own(granting, any_outbox(declared, takes_schedules) ? PRIVILEGES_ALL : "SELECT",
              "pgcrier.schedule");
    /* A row that is discarded but stays in its table gets a receipt. */
    if (any_outbox(declared, layout_leaves_rows))
        grant_own(granting, "INSERT", "pgcrier.receipt");
    if (any_outbox(declared, captures_entities))
        grant_own(granting, "SELECT", "pgcrier.shape");
    if (any_outbox(declared, captures_many))
        grant_own(granting, "SELECT", "pgcrier.added, pgcrier.pruned");
    if (any_outbox(declared, is_captured))
        grant_own(granting, "EXECUTE", "FUNCTION pgcrier.snapshot_plan, pgcrier.snapshot_next");
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        grant_on(granting,
                 takes_schedules(outbox)      ? "SELECT, INSERT, DELETE"
                 : layout_leaves_rows(outbox) ? "SELECT"
                                              : "SELECT, DELETE",
                 &outbox->queue);
        /* `status` tells the newest id from it, and a schedule's trial may draw one. */
        privileges_grant_sequences(granting->script, takes_schedules(outbox) ? "USAGE" : "SELECT",
                                   SEQUENCES_ALL, outbox->queue.sql, granting->role);
    }
}

static void let_operate_feeds(const struct granting *granting)
{
    const struct declared *declared = granting->declared;
    grant_own(granting, "UPDATE (stops)", "pgcrier.feed");
    grant_own(granting, "SELECT, INSERT", "pgcrier.skipped");
    grant_inboxes(granting);
    for (size_t i = 0; i < declared->feed_count; i++)
        if (is_first_source(declared, &declared->feeds[i]))
            grant_on(granting, "SELECT, INSERT, UPDATE", &declared->feeds[i].offsets);
}

static void write_operator(const struct granting *granting)
{
    static const struct grant GRANTS[] = {
        {"SELECT", "pgcrier.version"}, {"SELECT", "pgcrier.outbox"}, {"SELECT", "pgcrier.capture"},
        {"SELECT", "pgcrier.feed"},    {"SELECT", "pgcrier.fault"},  {NULL, NULL},
    };
    privileges_grant(granting->script, "pgcrier", GRANTS, granting->role);
    if (granting->declared->outbox_count)
        let_operate_outboxes(granting);
    if (granting->declared->feed_count)
        let_operate_feeds(granting);
}

void grants_write(struct buffer *script, const struct declared *declared, enum grantee grantee,
                  const char *role)
{
    static void (*const WRITERS[])(const struct granting *) = {
        [GRANTEE_SIDECAR] = write_sidecar,
        [GRANTEE_APPLICATION] = write_application,
        [GRANTEE_WORKER] = write_worker,
        [GRANTEE_OPERATOR] = write_operator,
    };
    char *quoted = quote_name(role);
    size_t before = script->size;
    WRITERS[grantee](&(struct granting){script, declared, quoted});
    if (script->size == before)
        buffer_format(script, "-- With these settings, the %s needs no grant from pgcrier.\n",
                      GRANTEE_NAMES[grantee]);
    free(quoted);
}
