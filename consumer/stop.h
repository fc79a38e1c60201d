/* What keeps a partition from going on until a person acts. It does no I/O but to log. */
#pragma once

#include "consumer/arrival.h"
#include "runtime/log.h"

/* A zeroed one is none. It owns its strings. */
struct stop {
    int64_t first, last; /* The offsets to skip; `last` is below `first` if that would not help. */
    char *key;           /* The record's, made printable; may be NULL. */
    char *reason;
    bool lapse; /* Skipping it passes over no record, but counts the partition as up to date. */
};

struct stop stop_at_record(const struct arrival *arrival, const char *reason);
/* At offsets that the topic has lost. */
struct stop stop_at_gap(int64_t first, int64_t last);
/* At the offset from which a mirror may have missed tombstones. */
struct stop stop_at_lapse(int64_t offset);
bool stop_is_same(const struct stop *a, const struct stop *b);
/* `skip_command` is what to type before PARTITION:OFFSET. */
void stop_log(const struct stop *stop, struct log *log, const char *subject, const char *topic,
              int32_t partition, const char *skip_command);
void stop_free(struct stop *stop);
