/* The lines of the script that `migrate --grants` prints. Each `role` is quoted. Pure logic. */
#pragma once

#include "runtime/buffer.h"

#define PRIVILEGES_ALL "SELECT, INSERT, UPDATE, DELETE"

struct grant {
    const char *privileges;
    const char *table; /* as SQL; NULL ends a list */
};

enum sequence_choice {
    SEQUENCES_ALL,
    SEQUENCES_OF_DEFAULTS, /* Unlike an identity column, these take a privilege of the writer. */
};

/* Lets the role use the schema, unless the script does so already, and have the listed grants. */
void privileges_grant(struct buffer *script, const char *schema, const struct grant *grants,
                      const char *role);
/* The next two add a block that looks at the table when the script is run. */

/* Grants privileges on the sequences that the table draws from. */
void privileges_grant_sequences(struct buffer *script, const char *privileges,
                                enum sequence_choice choice, const char *table, const char *role);
/* Grants SELECT on the columns that have defaults, except the one that is named. */
void privileges_grant_defaults(struct buffer *script, const char *table, const char *except,
                               const char *role);
