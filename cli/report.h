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

/* The outboxes that a command is about, as SQL: those in the settings, or else all that the
 * database knows. With `just_one`, fails unless that makes exactly one. */
bool report_choose(struct invocation *invocation, bool just_one, struct list *tables,
                   struct error *error);

/* Binds two arrays: the declared feeds' tables, and their sources. */
void report_bind_feeds(struct pg_request *request, const struct declared *declared);
