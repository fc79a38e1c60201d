/* The kinds of sink. A new one is one file, and one row in sink.c. */
#pragma once

#include "publisher/sink/destination.h"

enum sink_kind { SINK_KAFKA, SINK_STDOUT };

extern const char *const SINK_NAMES[];

/* Starts connecting. NULL if its settings are refused. */
struct destination *destination_open(enum sink_kind kind, const struct destination_setup *setup,
                                     struct error *error);
