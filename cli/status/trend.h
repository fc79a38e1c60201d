/* What `status --watch` remembers of an outbox. A zeroed trend is an empty one. */
#pragma once

#include "runtime/pg/result.h"

#define TREND_HISTORY 40

struct trend {
    double backlog[TREND_HISTORY];
    double rate[TREND_HISTORY];
    size_t count;
    int64_t newest_id;
    double written; /* a second */
    uint64_t at;
};

/* Adds what that row of pgcrier.status() says. */
void trend_follow(struct trend *trend, const PGresult *status, int row);
void trend_print(const struct trend *trend);
