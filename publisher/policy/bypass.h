/* When to let the newest rows go past a long stretch of bad ones. Pure logic; times are in ms.
 *
 * Rows go in the order of their ids, and each bad one costs time, so thousands of them would keep a
 * healthy row waiting. Only the order within a key is promised, though. So once the scan is bogged
 * down it takes turns with a bypass, which sends the newest rows after the earlier ones of their
 * keys. A bypass starts with one row, doubles after each round that goes well, and halves after
 * each that meets a bad row. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is ready for use. */
struct bypass {
    enum { BYPASS_CLOSED, BYPASS_DUE, BYPASS_IN_ROUND } state;
    size_t rows;       /* For the next round, or of the open one. */
    uint64_t troubles; /* Since the scan last made good headway, */
    uint64_t base;     /* and how many rows had been delivered by then. */
    uint64_t opened_at;
    uint64_t rested_at;
};

/* Rows have been set back by a bad row or topic. `delivered` is the count of all time. */
void bypass_troubled(struct bypass *bypass, uint64_t delivered, uint64_t now);
/* How many of the newest rows to send next, or 0 to go on with the scan. Ask only when no batch is
 * open. A round that has not been troubled by then has gone well. */
size_t bypass_next(struct bypass *bypass, uint64_t now);
/* The round found no rows, or could not be made. */
void bypass_close(struct bypass *bypass, uint64_t now);
/* The scan has reached the end. */
void bypass_caught_up(struct bypass *bypass);
