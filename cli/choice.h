/* Which delivered rows --since, --until and --key choose. */
#pragma once

#include "cli/command.h"
#include "publisher/archive/archive.h"

/* Close the archive whether or not this succeeds. */
bool choice_open(struct archive *archive, struct invocation *invocation,
                 const struct outbox_settings *outbox, struct error *error);
