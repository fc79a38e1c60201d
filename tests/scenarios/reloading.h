/* What the scenarios about reloading the settings share. */
#pragma once

#include "scenarios/world.h"

/* Rewrites the file that configure() has written. */
void rewrite_settings(struct world *w, const char *yaml);
/* How many reloads have taken effect or been refused. */
size_t reloads_ended(const struct process *sidecar);
/* Rewrites the file unless `yaml` is NULL, sends SIGHUP, and waits for the end of the reload.
 * Returns what was logged meanwhile. */
const char *reload(struct world *w, const struct process *sidecar, const char *yaml);
/* These also require that outcome. */
const char *reload_well(struct world *w, const struct process *sidecar, const char *yaml);
void reload_in_vain(struct world *w, const struct process *sidecar, const char *yaml,
                    const char *cause);

/* The owner and the epoch of an outbox's lease, once it has an owner. */
const char *tenure_of(struct world *w, const char *table);
bool is_owned(struct world *w, const char *table);
int64_t pending_in(struct world *w, const char *table);
