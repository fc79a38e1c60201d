/* One JSON line for each record, on standard output. */
#pragma once

#include "publisher/sink/destination.h"

struct destination *stdout_open(const struct destination_setup *setup, struct error *error);
/* Adds a record as this sink writes it. Pure logic. */
void sink_add_line(struct buffer *out, const struct record *record);
