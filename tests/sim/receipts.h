#pragma once

#include "sim/request.h"

/* Whether a read that goes by the receipts passes over the row, if it is pending. */
bool row_is_hidden(const struct model_table *table, const struct model_row *row);
/* Whether the caller's read of those ids takes the row for a pending one. */
bool row_seems_pending(const struct request *request, const struct ranges *ids,
                       const struct model_row *row);
/* `row` is NULL if the delivered row with that id has gone. */
void receipt_write(struct model_table *table, int64_t id, struct model_row *row);
/* Makes the table's ids come again, loses its receipts, or switches between marks and receipts. */
void harm_receipts(int number);
