#include "publisher/store/store.h"

#include "publisher/store/calls.h"

struct store *store_new(struct database *database, const struct outbox_settings *settings,
                        size_t max_record, uint64_t purge_batch_size)
{
    static const struct store_type TYPE = {
        .open = table_open,
        .acquire = table_acquire,
        .release = table_release,
        .locate = table_locate,
        .read = table_read,
        .find = table_find,
        .claim = table_claim,
        .flush = table_flush,
        .vouch = table_vouch,
        .encode = table_encode,
        .drop = table_drop,
        .settle = table_settle,
        .review = table_review,
        .tend = table_tend,
        .purge = table_purge,
        .letters = table_letters,
        .announced = table_announced,
        .fire = table_fire,
        .backlog = table_backlog,
    };
    struct table table = {{&TYPE}, database, settings, max_record, purge_batch_size};
    return memory_copy(&table, sizeof table);
}

void store_free(struct store *store)
{
    table_close((struct table *)store);
    free(store);
}
