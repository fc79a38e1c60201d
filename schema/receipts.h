/* The parts of a mapping that say which rows are pending. With receipts, a row is pending unless it
 * is marked or a receipt proves it. Pure logic. */
#pragma once

#include "schema/mapping.h"

/* A receipt's ids differ only in this many of their lowest bits, as the SQL assumes too. */
#define RECEIPT_BLOCK_BITS 8

/* Completes a mapping whose "pending" and times go by the table's own columns so far. */
void receipts_map(struct mapping *mapping, const struct outbox_settings *outbox,
                  const struct catalog_table *table);
