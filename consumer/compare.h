/* Holding a mirror against the captured table that it mirrors. It blocks. */
#pragma once

#include "runtime/pg/session.h"
#include "schema/name.h"

struct comparison {
    int64_t source_rows;
    int64_t mirror_rows;
    size_t differing;     /* entities, in the part that was looked at closely */
    struct list examples; /* of their ids; the caller's to free */
};

/* The two may be the same session. An entity counts only if it differs each time that it is looked
 * at, over a few seconds, since changes may be on their way. */
bool compare_mirror(struct pg_session *source_session, const struct table_name *source,
                    struct pg_session *mirror_session, const struct table_name *mirror,
                    struct comparison *comparison, struct error *error);
