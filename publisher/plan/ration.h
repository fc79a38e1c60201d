/* How much the next read may fetch. Pure logic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a row costs besides its values: our record, librdkafka's message, and the headers in both.
 */
#define RATION_ROW_OVERHEAD 768
/* A Kafka transaction's marker must be able to name every open claim. */
#define RATION_MAX_BATCHES 64

/* The memory for rows between read and settle, shared by all outboxes. */
struct window {
    size_t size;
    size_t used;
};

struct ration {
    size_t batch_size; /* the most rows in a claim */
    size_t row_size;   /* lately */
    size_t ceiling;    /* on rows: falls while reads fail, and doubles while they succeed */
    /* After owners have died on the same rows, those rows go in small batches, one at a time. */
    size_t careful_rows;
    int64_t careful_through;
};

struct portion {
    size_t rows; /* 0: wait */
    size_t bytes;
};

void ration_init(struct ration *ration, size_t batch_size);
void ration_suspect(struct ration *ration, int64_t deaths, int64_t through);
/* An outbox with no open batch always gets a little, so one that is stuck cannot starve it. */
struct portion ration_next(const struct ration *ration, const struct window *window,
                           size_t open_batches);
void ration_read(struct ration *ration, size_t rows, size_t bytes, int64_t through);
/* A read of `rows` rows failed on one of them, or took too long. */
void ration_failed(struct ration *ration, size_t rows);
