/* The stage for scenarios about sinks. */
#pragma once

#include "scenarios/world.h"
#include "support/far_end.h"

/* Starts that sink's far end as w->far_end, with topic @T. Sidecars are told of no other server.
 * "rabbitmq" is the shared broker, which only scenarios with that word in their name can have, and
 * "own rabbitmq" one that may be killed. */
void open_far_end(struct world *w, const char *sink, int capacity);
/* As stage_events(), for that far end. The sidecars go through the proxy that it returns. */
struct proxy *stage_sink(struct world *w, const char *sink, int capacity, const char *settings);
/* Nothing may be lost, invented or out of order. */
struct verdict judge_far_end(struct world *w);
/* Waits until nothing is pending, and judges. Returns the number of duplicates. */
size_t judge_arrived(struct world *w);
/* Whether status gives a cause with that part; for NULL, whether it gives none. */
bool cause_has(struct world *w, const char *part);
/* No row may have failed. */
void assert_no_failure(struct world *w);
