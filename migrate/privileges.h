/* The lines of the script that `migrate --grants` prints. Pure logic. */
#pragma once

#include "runtime/buffer.h"

#define PRIVILEGES_ALL "SELECT, INSERT, UPDATE, DELETE"

struct grant {
    const char *privileges;
    const char *table; /* as SQL; NULL ends a list */
};

/* Lets `role`, which is quoted, use the schema and have the listed grants. */
void privileges_grant(struct buffer *script, const char *schema, const struct grant *grants,
                      const char *role);
/* Adds a comment with a grant that the application needs. */
void privileges_advise(struct buffer *script, const char *privileges, const char *objects);
