#include "publisher/plan/ration.h"
#include <stdbool.h>

/* Nothing is known of the rows' size before the first read. */
#define FIRST_ROWS 32
#define GROWTH 4
#define EVEN_READS 4
#define LEAST_BYTES 65536
/* One batch is read while one is claimed, one is at the broker, and two are settled. */
#define BATCHES_PER_WINDOW 5

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void ration_init(struct ration *ration, size_t batch_size)
{
    *ration = (struct ration){.batch_size = batch_size, .ceiling = least(FIRST_ROWS, batch_size)};
}

void ration_suspect(struct ration *ration, int64_t deaths, int64_t through)
{
    ration->careful_rows = deaths >= 3 ? 1 : deaths == 2 ? 64 : 0;
    ration->careful_through = through;
}

/* At worst an even read takes twice its bytes. */
static size_t even_size(struct portion portion)
{
    return 2 * portion.bytes / portion.rows;
}

struct portion ration_next(const struct ration *ration, struct window *window, size_t open_batches,
                           bool turn, uint64_t now)
{
    if (open_batches && (ration->careful_rows || open_batches >= RATION_MAX_BATCHES))
        return (struct portion){0};
    size_t share = window->size / BATCHES_PER_WINDOW;
    bool large = turn && window->used + share <= window->size;
    if (!large && (open_batches || (ration->backlog && now < window->shared_at + RATION_STUCK_MS)))
        return (struct portion){.in_line = true};
    window->shared_at = large ? now : window->shared_at;

    size_t bytes = large ? share : least(LEAST_BYTES, share);
    size_t rows = least(bytes / ration_cost(1, ration->row_size) + 1, ration->ceiling);
    struct portion portion = {ration->careful_rows ? least(rows, ration->careful_rows) : rows,
                              bytes};
    portion.even_size = ration->even_reads >= EVEN_READS ? even_size(portion) : 0;
    return portion;
}

bool ration_read(struct ration *ration, struct portion portion, size_t rows, size_t bytes,
                 size_t largest)
{
    ration->backlog = rows >= portion.rows || bytes >= portion.bytes;
    bool even = largest <= even_size(portion);
    ration->even_reads =
        even && rows >= portion.rows ? ration->even_reads + (ration->even_reads < EVEN_READS) : 0;
    if (rows)
        ration->row_size = bytes / rows;
    if (rows >= ration->ceiling)
        ration->ceiling = least(ration->ceiling * (ration->ceiling < FIRST_ROWS ? 2 : GROWTH),
                                ration->batch_size);
    return even || !portion.even_size;
}

void ration_passed(struct ration *ration, int64_t through)
{
    if (through >= ration->careful_through)
        ration->careful_rows = 0;
}

void ration_failed(struct ration *ration, size_t rows)
{
    ration->ceiling = rows / (2 * (size_t)GROWTH) + (rows < 2 * (size_t)GROWTH);
}
