/* The topics whose rows an outbox has set aside, because the sink takes no records for them or is
 * slow to say. Reads leave those rows in the table, so that they hold up no other topic. */
#pragma once

#include "publisher/core/context.h"

struct topics;

struct topics *topics_new(struct context *context);
void topics_free(struct topics *topics);

/* The caller must rewind, since batches that are open may have later rows of that topic. */
void topics_set_aside(struct topics *topics, const char *name);
/* The sink may have something new to say. */
void topics_doubt(struct topics *topics);
/* Asks the sink again when that is due. True if rows have come free, and the scan must start over
 * before the next read. No read may be open. */
bool topics_review(struct topics *topics);
/* What the sink says of the outbox's only topic: why it is blocked, or NULL. */
void topics_note_fixed(struct topics *topics, const char *why);
/* A read has seen all that there is, and no batch is open. */
void topics_caught_up(struct topics *topics);

/* It changes only in topics_set_aside() and topics_review(). */
const struct list *topics_skipped(const struct topics *topics);
/* Why rows wait, or NULL if none does. A blocked topic can seem ready for a moment at each try, so
 * the cause stands until its rows have gone, or it has been ready for some time. */
const char *topics_trouble(const struct topics *topics);
