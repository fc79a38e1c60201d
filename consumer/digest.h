/* What a mirror needs of a record. It is worked out on arrival, while the database is busy with
 * earlier records. */
#pragma once

#include "consumer/arrival.h"
#include "consumer/cells.h"
#include "consumer/change.h"

/* It points into its arrival. */
struct digest {
    enum {
        DIGEST_EVENT,   /* An entity event, or the tombstone of one. */
        DIGEST_ERASURE, /* A tombstone without a sequence. */
        DIGEST_NOTHING, /* A tombstone that names no entity. */
        DIGEST_UNREADABLE,
        DIGEST_FOREIGN,
    } kind;
    bool named_by_key;  /* An erasure has only its key to go by. */
    bool has_other_key; /* An event's key is not its entity's id. */
    struct change change;
    struct slice id; /* The entity's, as text. */
    struct slice types;
    struct cells cells;
};

/* For free(). */
void *digest_new(const struct arrival *arrival);
/* True only if the two states need the same columns. */
bool digest_has_shape_of(const struct digest *a, const struct digest *b);
