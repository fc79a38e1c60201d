/* Which tables and rows a command is about. */
#pragma once

#include "cli/command.h"
#include "publisher/archive/archive.h"

/* The outboxes, as SQL: those in the settings, or else all that the database knows. With
 * `just_one`, fails unless that makes exactly one. */
bool choice_outboxes(struct invocation *invocation, bool just_one, struct list *tables,
                     struct error *error);
/* The same for a report, which also has the outboxes that are missing or cannot be migrated. It
 * fails for one that is named alone and that the database has never heard of. */
bool choice_reported(struct invocation *invocation, struct list *tables, struct error *error);
/* The delivered rows that --since, --until and --key choose. Close the archive either way. */
bool choice_open(struct archive *archive, struct invocation *invocation,
                 const struct outbox_settings *outbox, struct error *error);
