/* How much the next read may fetch. Pure logic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a row costs besides its values: our record, and the sink's message. */
#define SIZER_ROW_OVERHEAD 480
/* The sink keeps each header apart, which takes about this many times its bytes. */
#define SIZER_HEADER_COPIES 2
/* A transaction's marker must be able to name every open claim. */
#define SIZER_MAX_BATCHES 64

/* If no read has had a full share of the window for this long, an outbox that is stuck is taken to
 * hold it. */
#define SIZER_STUCK_MS 250

/* What rows with so many bytes take of the window. The sink may keep a compressed copy of those. */
static inline size_t sizer_cost(size_t rows, size_t bytes)
{
    return bytes + bytes / 4 + rows * SIZER_ROW_OVERHEAD;
}

/* The memory for rows between read and settle, shared by all outboxes. */
struct window {
    size_t size;
    size_t used;
    uint64_t shared_at; /* when a read last got a full share of it */
};

struct sizer {
    size_t batch_size;   /* The most rows in a claim. */
    size_t most_bytes;   /* The most bytes in a read. The caller sets it, and the next two. */
    bool may_widen;      /* A backlog may take a larger share of the window. */
    size_t record_size;  /* The mean size of the latest records. */
    size_t row_size;     /* The mean size of the latest rows. */
    size_t ceiling;      /* The most rows. It falls while reads fail, and grows while they don't. */
    uint64_t least_us;   /* The time of the quickest read. */
    bool backlog;        /* The last read was full. */
    unsigned even_reads; /* Consecutive full reads that had no row far above the usual size. */
    /* After owners have died on the same rows, those rows go in small batches, one at a time. */
    size_t careful_rows;
    int64_t careful_through;
    size_t postponed_rows; /* The same, for when those that were skipped come free. */
};

struct read_size {
    size_t rows; /* 0: wait */
    size_t bytes;
    /* Not 0: the server need not add the sizes up, but must hold back any row above this. */
    size_t even_size;
    /* Until they are claimed, its rows count without what the sink will need for them. */
    bool wide;
    bool in_line; /* It waits for its turn at the window. */
};

void sizer_init(struct sizer *sizer, size_t batch_size);
void sizer_suspect(struct sizer *sizer, int64_t deaths, int64_t through);
/* Outboxes with a backlog take turns at large shares; `turn` says that none is ahead of this one.
 * One with no open batch gets a little at once, unless it has a backlog and the line is moving. */
struct read_size sizer_next(const struct sizer *sizer, struct window *window, size_t open_batches,
                            bool turn, uint64_t now);
/* A read of that size has returned. False if it held a row back, and must be made again. */
bool sizer_read(struct sizer *sizer, struct read_size size, size_t rows, size_t bytes,
                size_t largest);
/* A read has taken that long. */
void sizer_timed(struct sizer *sizer, uint64_t took_us);
/* Every row up to that id has been read, unless it is `skipping` the rows of some topics. */
void sizer_passed(struct sizer *sizer, int64_t through, bool skipping);
/* The next read scans from the start. */
void sizer_restarted(struct sizer *sizer);
/* A read of `rows` rows failed on one of them, or took too long. */
void sizer_failed(struct sizer *sizer, size_t rows);
