/* Makes an outbox's topics agree with the tables that it captures, and closes their gaps. It
 * blocks.
 *
 * The records are folded and compared in temporary tables of the archive's session, so memory here
 * does not grow with the topic. That session must be direct, and have no deadline. */
#pragma once

#include "publisher/archive/verify.h"
#include "publisher/encode/entity.h"

struct repair_report {
    uint64_t records;                     /* Those that were read from the topics. */
    uint64_t emitted[CHANGE_DELETED + 1]; /* For each kind of change. */
    uint64_t gaps;                        /* Those that were closed. */
};

bool repair_capture(const struct verification *verification, const struct archive *archive,
                    struct repair_report *report, struct error *error);
