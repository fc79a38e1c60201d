/* What reading and settling need for an outbox with receipts. */
#pragma once

#include "publisher/store/table.h"

/* Adds the statement that ends a claim and writes the receipts for its delivered rows. */
void receipts_add_settling(struct pg_request *request, int64_t claim,
                           const struct store_rows *rows);
/* The cheaper of the two forms of a read of those ids. */
const struct reads *receipts_choose_reads(const struct table *table, const struct ranges *ids);
