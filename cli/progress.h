/* A progress bar on standard error. It draws nothing unless that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *label;
    uint64_t total; /* may be an estimate; 0 if unknown */
    uint64_t began;
    uint64_t drawn_at;
    bool shown;
};

struct progress progress_begin(const char *label, uint64_t total);
void progress_show(struct progress *progress, uint64_t done);
/* The same with a new total, as a callback whose data is the progress. */
void progress_follow(void *data, uint64_t done, uint64_t total);
/* How many ms ahead of `rate` a second it is; 0 if the rate is 0. */
uint64_t progress_ahead(const struct progress *progress, uint64_t done, uint64_t rate);
/* Wipes the line. */
void progress_end(struct progress *progress);
