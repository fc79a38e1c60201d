/* Scenarios in which table t is captured into `outbox`, and its topic is mirrored into `copy`. */
#pragma once

#include "scenarios/world.h"

/* Runs the DDL and migrates. `entity` is further settings, between commas. */
void stage_capture(struct world *w, const char *ddl, const char *entity);
/* The outbox's events since the last call, each as its change, key and state. */
const char *take_changes(struct world *w);
/* In `expected`, ' stands for ". */
void expect_changes(struct world *w, const char *statements, const char *expected);
/* Waits until a running sidecar has made the mirror equal to t, less a column named ssn. */
void await_mirrored(struct world *w);
/* What `status --json` prints, and whether it tells of a broken capture or a gap. */
const char *status_of(struct world *w);
bool has_gap(struct world *w);
/* Waits until a gap with that cause is reported, repairs it, and waits for the mirror. */
void repair_gap(struct world *w, const char *cause);
