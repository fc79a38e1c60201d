/* What the scenarios about inboxes and mirrors share. */
#pragma once

#include "scenarios/world.h"

/* Produces {"n": first} and so on to a partition of @T, without keys or headers. */
void produce_numbers(struct world *w, int partition, int first, int count);
/* Produces one record with key `key`; `properties` are the producer's. */
void produce_record(struct world *w, int partition, const char *key, struct slice value,
                    const char *headers, const char *properties);
/* Deletes @T, and creates it again. */
void recreate_topic(struct world *w, int partitions, const char *config);
/* The cause that status gives for the table; "" if it is ok. */
const char *feed_cause(struct world *w, const char *table);

/* Captures table `orders`, with an id and these columns, into @T, for mirror `copy`. */
void stage_orders(struct world *w, const char *columns);
/* Whether `copy` has the same rows as `orders`, by the text of the listed columns. */
bool copy_is_equal(struct world *w, const char *columns);
