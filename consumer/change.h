/* Reading an entity event of format json. Pure logic. */
#pragma once

#include "consumer/marks.h"
#include "runtime/buffer.h"

/* It points into the event's text. */
struct change {
    struct slice entity_id;  /* As JSON. */
    struct mark mark;        /* Its sequence and timestamp; the time is 0 if it has none. */
    struct slice state;      /* None for a delete. */
    struct slice state_text; /* PostgreSQL's text for the columns that JSON cannot hold. */
};

/* False if it is no such event. */
bool change_read(struct change *change, struct slice event);
/* Reads a tombstone's headers of those names. False unless it has a sequence. */
bool change_read_mark(struct mark *mark, struct slice sequence, struct slice time);

/* If not, change_split_state() is sure to return false. */
bool change_may_need_text(const struct change *change, struct slice types);
/* Splits the state into the values that PostgreSQL can take from JSON, and a JSON object with the
 * text of the others, which are null in the first. `types` is the state_types header. Returns
 * false, having added nothing, if there are no others. */
bool change_split_state(const struct change *change, struct slice types, struct buffer *state,
                        struct buffer *texts);
