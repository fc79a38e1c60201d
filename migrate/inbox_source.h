/* An inbox's source is by default the name of its first topic. So editing the list of topics can
 * rename the source, and a new source reads its topics from the start and takes each message for
 * new. */
#pragma once

#include "migrate/plan.h"
#include "schema/declared.h"

/* Adds a statement for the step that registers `feed`. It fails if the source has that default name
 * and is new, while a source that is not among `sharing` has read one of its topics. */
void inbox_source_write_check(struct buffer *sql, const struct feed_settings *feed,
                              const struct declared *sharing);
