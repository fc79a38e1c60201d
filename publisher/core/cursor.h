/* Which ids the next read looks at, and what its answer proves. It keeps the scan of policy/scan.h
 * in step with the rest of the tenure: the open batches, the released rows, the rows that have come
 * free, the fallback poll, and the probes that raise the floor. */
#pragma once

#include "publisher/core/crew.h"

struct cursor;

struct cursor *cursor_new(struct crew *crew, bool has_floor, int64_t last_settled);
/* It must be idle. */
void cursor_free(struct cursor *cursor);
bool cursor_is_idle(const struct cursor *cursor);

/* Whether rows that the scan has passed may have come free, so that a read is due at once. If that
 * will be so later, the outbox is woken then. No read may be open. */
bool cursor_is_stale(struct cursor *cursor);
/* Something has gone wrong, so the next survey is thorough. */
void cursor_doubt(struct cursor *cursor);
/* Fills in the ids, the probe and the kind of survey of the next read. */
void cursor_aim(struct cursor *cursor, struct store_read *read, bool caught_up);
/* Takes the survey of any read. False if rows have come free behind the read that it aimed, whose
 * rows could then overtake them. */
bool cursor_surveyed(struct cursor *cursor, const struct store_read *read);
/* Moves past the rows of the read that it aimed, and sets `through` to the id up to which nothing
 * else can be sent. False if the table has been wound back, and the rows must not be used. */
bool cursor_pass(struct cursor *cursor, const struct store_rows *rows, bool full, int64_t *through);
/* Call it last, whenever the read that it aimed has been answered without a fault. */
void cursor_answered(struct cursor *cursor, const struct store_read *read);
/* The last survey; zeroed before the first. */
const struct store_survey *cursor_survey(const struct cursor *cursor);
/* Whether it will start over, whatever the time and the sink do. */
bool cursor_will_restart(const struct cursor *cursor);
