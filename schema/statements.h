/* The statements that depend on an outbox's mapping. Their parameters are described in sql/outbox.
 */
#pragma once

#include "schema/mapping.h"

struct reads {
    char *read;
    char *claiming_read;
    char *read_even; /* faster, since it does not add the sizes up: only its $3 and $5 bound it */
    char *peek;      /* a read of ids alone */
};

struct statements {
    /* Both give the same rows. With receipts, the second starts more slowly but does not walk over
     * delivered rows. */
    struct reads direct;
    struct reads narrowed;
    char *try_row;
    char *newest;
    char *settle_run;   /* for ids that lie close together */
    char *settle_apart; /* for ids that do not */
    char *parts; /* the mapping as JSON, for the SQL functions that make their own statements */
};

void statements_build(struct statements *statements, const struct mapping *mapping,
                      enum after_publish after);
void statements_free(struct statements *statements);
