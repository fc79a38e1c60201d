/* A fault that lasts: logged once when it begins, and once, with its duration, when it ends. */
#pragma once

#include "runtime/log.h"

#include <stdint.h>

struct outage {
    struct log *log;
    const char *subject; /* must outlive the outage */
    struct error cause;  /* the latest; ERROR_NONE while all is well */
    uint64_t since;
};

/* Logs `cause`, unless the outage is already on for a cause of the same kind. */
void outage_begin(struct outage *outage, const struct error *cause);
/* Does nothing unless the outage is on. */
void outage_end(struct outage *outage);

static inline bool outage_is_on(const struct outage *outage)
{
    return outage->cause.class != ERROR_NONE;
}
