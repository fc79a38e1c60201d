/* Printing what a query returned, for a person or as JSON. Users' text stays text. */
#pragma once

#include "cli/command.h"
#include "runtime/pg/result.h"

/* Columns that line up, under their names, each line after `indent`. */
void report_table(const PGresult *result, const char *indent);
/* Adds the row's columns as members of an object, without its braces. */
void report_add_members(struct buffer *json, const PGresult *result, int row);
void report_add_array(struct buffer *json, const PGresult *result);
/* A table, or `otherwise` if there is no row; or with --json {"name": [...]}. Frees the result. */
void report_rows(const struct invocation *invocation, PGresult *result, const char *name,
                 const char *otherwise);
void report_text(const char *text);
/* The lines of `status` for a row's "owner", and for its "cause" and "stalled_since". */
void report_owner(const PGresult *status, int row);
void report_cause(const PGresult *status, int row);
/* Starts what `verify` says about a table: its name, or an object with it as the first member. */
void report_begin_entry(struct buffer *out, bool json, const char *table);
