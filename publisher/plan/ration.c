#include "publisher/plan/ration.h"

/* Nothing is known of the rows' size before the first read. */
#define FIRST_ROWS 32
#define GROWTH 4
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

struct portion ration_next(const struct ration *ration, const struct window *window,
                           size_t open_batches)
{
    size_t share = window->size / BATCHES_PER_WINDOW;
    size_t room = window->used < window->size ? window->size - window->used : 0;
    if (open_batches &&
        (ration->careful_rows || open_batches >= RATION_MAX_BATCHES || room < share))
        return (struct portion){0};
    size_t bytes = room >= share ? share : least(LEAST_BYTES, share);
    size_t rows = least(bytes / (ration->row_size + RATION_ROW_OVERHEAD) + 1, ration->ceiling);
    return (struct portion){ration->careful_rows ? least(rows, ration->careful_rows) : rows, bytes};
}

void ration_read(struct ration *ration, size_t rows, size_t bytes, int64_t through)
{
    if (rows)
        ration->row_size = bytes / rows;
    if (rows >= ration->ceiling)
        ration->ceiling = least(ration->ceiling * (ration->ceiling < FIRST_ROWS ? 2 : GROWTH),
                                ration->batch_size);
    if (through >= ration->careful_through)
        ration->careful_rows = 0;
}

void ration_failed(struct ration *ration, size_t rows)
{
    ration->ceiling = rows / (2 * (size_t)GROWTH) + (rows < 2 * (size_t)GROWTH);
}
