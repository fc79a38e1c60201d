/* The simulated database, as the core's stores and roster. */
#pragma once

#include "sim/sidecar.h"

void sim_store_init(struct sim_store *store, struct sidecar *sidecar, int table);
void sim_roster_init(struct sidecar *sidecar);
/* Loses what has not been flushed, and every open transaction. */
void database_crash(void);
