/* The part of /metrics that is about inboxes and mirrors. */
#pragma once

#include "cli/web/monitor.h"

void feeds_add_metrics(struct buffer *out, const struct monitor *monitor);
