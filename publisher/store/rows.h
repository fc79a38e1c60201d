/* The parameters and the results of the reads in schema/statements.h. */
#pragma once

#include "publisher/core/store.h"
#include "runtime/pg/request.h"
#include "schema/mapping.h"

/* Binds two arrays: the ranges' first ids, and their last. */
void rows_bind_ranges(struct pg_request *request, const struct ranges *ranges);
/* Adds a statement that takes a read's seven parameters. A row above `max_row` comes without its
 * values. The failures of `outbox` hold rows up, unless it is 0. */
void rows_add_read(struct pg_request *request, const char *sql, const struct store_choice *choice,
                   size_t max_row, unsigned outbox);
/* Takes the result of a read. It fails, leaving no rows, if one has no event id. */
bool rows_take(struct store_rows *rows, PGresult *result, const struct mapping *mapping,
               size_t max_row, struct error *error);
/* Each binds an array for all rows, or for the delivered ones. */
void rows_bind_ids(struct pg_request *request, const struct store_rows *rows, bool only_delivered);
void rows_bind_event_ids(struct pg_request *request, const struct store_rows *rows,
                         bool only_delivered);
