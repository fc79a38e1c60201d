/* The simulated broker, as the core's sinks. Like Kafka it keeps the order of what one connection
 * sends, has transactions with markers, and fences a sender when another takes its identity. */
#pragma once

#include "sim/sidecar.h"

void sim_sink_init(struct sim_sink *sink, struct sidecar *sidecar, int table);
/* Every sink finds out soon that a topic, or the way to the broker, has changed. */
void broker_changed(void);
/* The topic loses its records and its markers. */
void broker_recreate_topic(int topic);
/* Most topics lose their markers, and keep their records. */
void broker_expire_markers(void);
