#include "consumer/target.h"

#include "runtime/pg/quote.h"
#include "schema/template.h"

struct target target_new(const struct target_type *type, const struct feed_settings *settings)
{
    struct target target = {.type = type,
                            .settings = settings,
                            .state = type->state_size ? memory_zeroed(1, type->state_size) : NULL};
    feed_placeholders(&target.sql, settings);
    return target;
}

void target_free(struct target *target)
{
    if (target->type->free)
        target->type->free(target);
    free(target->state);
    pairs_free(&target->sql);
}

void target_add(const struct target *target, struct pg_request *request, const char *pattern)
{
    char *sql = template_fill(pattern, &target->sql);
    pg_request_add(request, sql, PG_PREPARED);
    free(sql);
}

void target_add_guard(const struct target *target, struct pg_request *request)
{
    struct pg_array tables = {.type = PG_TEXT};
    for (enum feed_table which = 0; which < feed_table_count(target->settings); which++)
        pg_array_add(&tables, slice_of(feed_table_name(target->settings, which)->sql));
    pg_request_add(request, "SELECT pgcrier.feed_guard($1::text[]::regclass[])", PG_PREPARED);
    pg_bind_array(request, &tables);
}

struct arrival *target_receive(const struct target *target, const rd_kafka_message_t *message)
{
    struct arrival *arrival = arrival_new(message, target->settings->max_size);
    if (target->type->digest)
        arrival->digest = target->type->digest(arrival);
    return arrival;
}

void target_observe(const struct target *target, const struct arrival *arrival, struct marks *marks)
{
    if (target->type->observe)
        target->type->observe(arrival, marks);
}
