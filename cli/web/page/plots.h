/* An outbox's recent backlog, rate and delay, drawn as SVG. */
#pragma once

#include "cli/web/monitor.h"

void plots_add(struct buffer *out, const struct history *history);
