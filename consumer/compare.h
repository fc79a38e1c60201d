/* Comparing a mirror with the captured table that it mirrors. It blocks.
 *
 * Each database sorts a hash of every row by its id, and the two streams are merged here. So the
 * count is exact, and the memory is the same for any number of rows. */
#pragma once

#include "runtime/pg/session.h"
#include "schema/name.h"

struct comparison {
    int64_t source_rows;
    int64_t mirror_rows;
    size_t differing;     /* Entities that differ, or that one side lacks. */
    struct list examples; /* A few of their ids; the caller's to free. */
};

/* The two may be the same session. Changes may be on their way, so an entity counts only if it
 * differs in each of three looks, half a second apart. */
bool compare_mirror(struct pg_session *source_session, const struct table_name *source,
                    struct pg_session *mirror_session, const struct table_name *mirror,
                    struct comparison *comparison, struct error *error);
