/* What a migration will do: steps that are each atomic, in order. A zeroed plan is an empty one. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"
#include "schema/name.h"

struct step {
    char *what;             /* for people: "add column x to t" */
    struct list statements; /* as a DBA could run them, with their BEGIN and COMMIT */
    char *table;            /* whose users it may have to wait for, as SQL; may be NULL */
    bool optional;          /* publishing works without it */
    bool independent; /* If it fails, the later steps are still tried, and publishing works. */
    char *secret;     /* The value of $1, if any. A script reads it from `secret_file`. */
    const char *secret_file;
    bool lengthy; /* It is part of building an index, which waits for every older snapshot. */
};

struct plan {
    struct step *steps;
    size_t count;
    struct list warnings;
};

/* Each takes `what` and `sql`, and returns the step, which is valid until the next is added. */

/* A transaction that keeps no writer waiting. `sql` is statements between semicolons. */
struct step *plan_add(struct plan *plan, char *what, char *sql);
/* A transaction that locks a table's writers out, and gives up before they would notice. */
struct step *plan_add_locking(struct plan *plan, const struct table_name *table, char *what,
                              char *sql);
/* The same, after SQL that keeps no writer waiting and so may take its time. */
struct step *plan_add_prepared(struct plan *plan, const struct table_name *table, char *what,
                               char *preparation, char *sql);
/* One statement outside any transaction, which may take long but lets writers write. */
struct step *plan_add_concurrent(struct plan *plan, const char *table_sql, char *what, char *sql);

/* One statement whose $1 is a secret, which it takes too. `file` must outlive the plan. */
struct step *plan_add_secret(struct plan *plan, char *what, char *sql, char *secret,
                             const char *file);

/* A DO block, for the caller to free. It makes several statements one, which is all that a pipeline
 * takes. */
char *plan_block(const char *sql);
/* SQL for a step: a call with text arguments. */
char *plan_call(const char *function, size_t count, const char *const *arguments);
/* SQL for a step: it creates the schema if that is missing. */
void plan_write_schema(struct buffer *sql, const char *schema);
/* SQL for a step: it notes an addition to the table, for `uninstall`. See pgcrier.added. */
void plan_write_note(struct buffer *sql, const char *table, const char *kind, const char *detail);

void plan_warn(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the plan as a script for psql. */
void plan_write(const struct plan *plan, struct buffer *script);
/* Whether publishing works without all the steps from that one on. */
bool plan_is_optional(const struct plan *plan, size_t first);
/* Moves the steps from that one on that are both optional and lengthy to the end, in their order.
 */
void plan_defer(struct plan *plan, size_t first);
/* The number of steps before those at the end. */
size_t plan_count_urgent(const struct plan *plan);
/* Keeps only that many steps. */
void plan_cut(struct plan *plan, size_t count);
void plan_free(struct plan *plan);
