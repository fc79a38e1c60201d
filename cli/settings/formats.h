/* What an outbox's format, encoding, tombstones and topic creation ask of its other settings. */
#pragma once

#include "cli/settings/settings.h"

/* Fills in Debezium's prefix, or the topic that follows from it. Call it before the topic gets its
 * default. Returns whether it has set the topic. */
bool formats_complete(struct settings *settings, struct outbox_settings *outbox);
/* The first thing that does not go together, or NULL. */
const char *formats_problem(const struct outbox_settings *outbox);
bool formats_check_url(const char *key, const char *value, struct error *error);
