/* What follows from the settings of an outbox that captures tables. Pure logic. */
#pragma once

#include "schema/outbox.h"

/* The header that names an event's table, where an outbox captures many. */
#define CAPTURED_TABLE_HEADER "source_table"

/* Works out entity.capture and entity.many from entity.captures, and adds the headers that the
 * settings imply. It fails for settings that do not go together. */
bool captured_complete(struct outbox_settings *outbox, struct error *error);

/* Adds the columns that a template, which may be NULL, names as {state.column}. */
void captured_template_columns(const char *text, struct list *columns);
/* The same for all of the outbox's headers, and the settings that they name as {context.name}. */
void captured_header_parts(const struct outbox_settings *outbox, struct list *columns,
                           struct list *settings);
/* Whether the template takes a captured column. */
bool captured_in_template(const char *text);
/* Whether its events carry what Debezium's envelope needs. */
bool captured_has_envelope(const struct outbox_settings *outbox);
/* Whether two captured tables can have the same topic. */
bool captured_share_topics(const struct outbox_settings *outbox);
