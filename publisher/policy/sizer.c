#include "publisher/policy/sizer.h"

/* Nothing is known of the rows' size before the first read. */
#define FIRST_ROWS 32
#define GROWTH 4
#define EVEN_READS 4
#define LEAST_BYTES 65536
/* One batch is read while one is claimed, one is at the broker, and two are settled. */
#define BATCHES_PER_WINDOW 5
/* A backlog that has the window to itself is read in larger batches, which cost every server less
 * for each row: at most so many tenths of the window as they are fetched, and as they are sent. */
#define TENTHS_FETCHED 3
#define TENTHS_SENT 4
/* Where the quickest read takes this long, the round trips set the pace. */
#define FAR_US 5000
#define FAR_TENTHS_SENT 6

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void sizer_init(struct sizer *sizer, size_t batch_size)
{
    *sizer = (struct sizer){
        .batch_size = batch_size, .most_bytes = SIZE_MAX, .ceiling = least(FIRST_ROWS, batch_size)};
}

void sizer_suspect(struct sizer *sizer, int64_t deaths, int64_t through)
{
    sizer->careful_rows = deaths >= 3 ? 1 : deaths == 2 ? 64 : 0;
    sizer->careful_through = through;
}

/* At worst an even read takes twice its bytes. */
static size_t even_size(struct read_size size)
{
    return 2 * size.bytes / size.rows;
}

static size_t row_cost(const struct sizer *sizer)
{
    return sizer_cost(1,
                      sizer->record_size > sizer->row_size ? sizer->record_size : sizer->row_size);
}

static size_t wide_share(const struct sizer *sizer, const struct window *window)
{
    size_t tenth = window->size / 10;
    size_t sent = tenth * (sizer->least_us >= FAR_US ? FAR_TENTHS_SENT : TENTHS_SENT);
    size_t rows = sent / row_cost(sizer) + 1;
    return least(tenth * TENTHS_FETCHED, rows * sizer->row_size);
}

struct read_size sizer_next(const struct sizer *sizer, struct window *window, size_t open_batches,
                            bool turn, uint64_t now)
{
    if (open_batches && (sizer->careful_rows || open_batches >= SIZER_MAX_BATCHES))
        return (struct read_size){0};
    bool wide = sizer->may_widen && sizer->backlog && sizer->row_size;
    size_t share = wide ? wide_share(sizer, window) : window->size / BATCHES_PER_WINDOW;
    bool large = turn && window->used + share <= window->size;
    if (!large && (open_batches || (sizer->backlog && now < window->shared_at + SIZER_STUCK_MS)))
        return (struct read_size){.in_line = true};
    window->shared_at = large ? now : window->shared_at;

    size_t bytes = least(large ? share : least(LEAST_BYTES, share), sizer->most_bytes);
    size_t rows = least(bytes / (wide ? sizer->row_size : row_cost(sizer)) + 1, sizer->ceiling);
    struct read_size size = {sizer->careful_rows ? least(rows, sizer->careful_rows) : rows, bytes};
    size.wide = wide;
    size.even_size = sizer->even_reads >= EVEN_READS ? even_size(size) : 0;
    return size;
}

bool sizer_read(struct sizer *sizer, struct read_size size, size_t rows, size_t bytes,
                size_t largest)
{
    sizer->backlog = rows >= size.rows || bytes >= size.bytes;
    bool even = largest <= even_size(size);
    sizer->even_reads =
        even && rows >= size.rows ? sizer->even_reads + (sizer->even_reads < EVEN_READS) : 0;
    if (rows)
        sizer->row_size = bytes / rows;
    if (rows >= sizer->ceiling)
        sizer->ceiling =
            least(sizer->ceiling * (sizer->ceiling < FIRST_ROWS ? 2 : GROWTH), sizer->batch_size);
    return even || !size.even_size;
}

void sizer_timed(struct sizer *sizer, uint64_t took_us)
{
    if (!sizer->least_us || took_us < sizer->least_us)
        sizer->least_us = took_us;
}

void sizer_passed(struct sizer *sizer, int64_t through, bool skipping)
{
    if (!sizer->careful_rows || through < sizer->careful_through)
        return;
    sizer->postponed_rows = skipping ? sizer->careful_rows : 0;
    sizer->careful_rows = 0;
}

void sizer_restarted(struct sizer *sizer)
{
    if (sizer->postponed_rows)
        sizer->careful_rows = sizer->postponed_rows;
}

void sizer_failed(struct sizer *sizer, size_t rows)
{
    sizer->ceiling = rows / (2 * (size_t)GROWTH) + (rows < 2 * (size_t)GROWTH);
}
