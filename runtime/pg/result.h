/* Reading results. What is returned lives as long as the result. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"

#include <libpq-fe.h>

/* Text results, by column name. Null reads as NULL, 0 or false. */
const char *pg_text(const PGresult *result, int row, const char *column);
int64_t pg_integer(const PGresult *result, int row, const char *column);
double pg_real(const PGresult *result, int row, const char *column);
bool pg_bool(const PGresult *result, int row, const char *column);

/* Any result, by position. */
struct slice pg_value(const PGresult *result, int row, int column);
/* The binary form of a smallint, integer or bigint. */
int64_t pg_decode_integer(struct slice value);
/* The binary form of a timestamp, as microseconds since 1970; infinities give INT64_MIN and MAX. */
int64_t pg_decode_time(struct slice value);

/* Classes a failed result by its SQLSTATE. A message that could quote a row is left out. */
void pg_error_from_result(struct error *error, const PGresult *result);
/* A connection fault, in libpq's words. */
void pg_error_from_connection(struct error *error, const PGconn *connection);
enum error_class pg_error_class(const char *sqlstate);
