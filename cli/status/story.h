/* `status --id` and `--key`: what has become of those rows. */
#pragma once

#include "cli/command.h"

bool story_tell(struct invocation *invocation, const struct list *tables, struct error *error);
