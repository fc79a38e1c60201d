/* What the scenarios of envelopes and encodings share. */
#pragma once

#include "scenarios/world.h"

#include <jansson.h>

/* Makes the tables of every_type.sql, and seeds its generator. TEST_SEED gives another seed. */
void stage_every_type(struct world *w);
/* The topic's records by partition, and in each by offset. */
struct received_list records_by_partition(struct world *w, const char *topic);
/* Compact JSON that lives as long as the program. */
const char *spell(const json_t *json);
/* Adds a line for each member in which two documents differ, and for another order of members. */
void add_differences(struct buffer *out, const char *path, json_t *ours, json_t *theirs);
/* Blanks what only a slot can tell, and what depends on the clock or the product, in a change event
 * or a null. Returns it. */
json_t *comparable_change(json_t *event);
