/* An outbox table in PostgreSQL, as the core's store. Loop thread only. */
#pragma once

#include "publisher/store/database.h"

/* `database` and `settings` must outlive it. */
struct store *store_new(struct database *database, const struct outbox_settings *settings,
                        size_t max_record, uint64_t purge_batch_size);
void store_free(struct store *store);
