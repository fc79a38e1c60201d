/* The sinks that cannot keep order, as carriers behind the real sequencer. Their parcels overtake
 * each other, fail alone, and can arrive after they have been given up. */
#pragma once

#include "sim/sidecar.h"

/* Of the kind that the table's settings name. */
struct sink *sim_carrier_new(struct sidecar *sidecar, int table);
