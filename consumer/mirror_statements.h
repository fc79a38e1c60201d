/* The statements that write a batch to a mirror. */
#pragma once

#include "consumer/digest.h"
#include "consumer/target.h"

#include <uthash.h>

/* An entity's newest event in a batch. */
struct mirror_row {
    const struct digest *event;
    struct mark mark;
    struct mark renumbered;
    bool deletes;
    UT_hash_handle hh;
};

/* Takes the ids. It adds nothing if there are none, and nor does the next. */
void mirror_add_erasures(const struct target *target, struct pg_array *ids,
                         struct pg_request *request);
void mirror_add_renumbering(const struct target *target, const struct mirror_row *rows,
                            struct pg_request *request);
/* With `careful` the states go as JSON. With `hopeful` the database first tries whether all the
 * entities are new, and its answer `were_new` says so. */
void mirror_add_apply(const struct target *target, const struct mirror_row *rows, bool careful,
                      bool hopeful, struct pg_request *request);
