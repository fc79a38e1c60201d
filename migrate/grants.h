/* The least privileges. Pure logic. */
#pragma once

#include "runtime/buffer.h"
#include "schema/declared.h"

struct grant {
    const char *privileges;
    const char *table; /* NULL ends the list */
};

/* What a sidecar needs in schema pgcrier. */
extern const struct grant GRANTS_OWN[];

/* And on a feed's tables. It points into the settings. */
struct feed_grants {
    struct grant each[FEED_DELETED + 2];
};
struct feed_grants grants_of_feed(const struct feed_settings *feed);

/* Adds SQL that lets `role` run pgcrier and its commands on migrated tables. What the application
 * needs follows in comments. */
void grants_write(struct buffer *script, const struct declared *declared, const char *role);
