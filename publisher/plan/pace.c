#include "publisher/plan/pace.h"

#include "runtime/memory.h"

#define RING_WINDOW_MS 50
/* The window is longer where fewer commits than this fit into it. */
#define COMMITS_PER_WINDOW 20
/* The share of the time for which rings may hold their lock, and the same for arming again. */
#define BUSY_PERCENT 40
#define CALM_PERCENT 30
#define EMPTY_READS_TO_SLEEP 6
#define MAX_DISARMED_MS 20
/* Reads that have to queue mean a busy server, which fewer and larger batches spare. */
#define REST_FACTOR 8
#define MAX_QUEUING_US 4000

static uint64_t window_ms(const struct pace *pace)
{
    uint64_t window = pace->least_commit * COMMITS_PER_WINDOW / 1000;
    return window > RING_WINDOW_MS ? window : RING_WINDOW_MS;
}

static uint64_t locked_percent(const struct pace *pace, uint64_t span_ms)
{
    return pace->commits * pace->least_commit / (10 * span_ms);
}

static void begin_window(struct pace *pace, bool busy, uint64_t now)
{
    pace->busy = busy;
    pace->window_began = now;
    pace->commits = 0;
}

void pace_rung(struct pace *pace, uint64_t now)
{
    if (!pace->busy && now >= pace->window_began + window_ms(pace))
        begin_window(pace, false, now);
    pace->commits += !pace->busy;
    if (!pace->busy && locked_percent(pace, window_ms(pace)) >= BUSY_PERCENT)
        begin_window(pace, true, now);
    pace->empty_reads = 0;
    pace->due = true;
}

/* It follows a fall at once and a rise slowly, since single times are often long by chance. */
static uint64_t follow_least(uint64_t least, uint64_t time, uint64_t slowness)
{
    return least && time > least ? least + (time - least) / slowness : time;
}

void pace_committed(struct pace *pace, uint64_t took_us)
{
    pace->least_commit = follow_least(pace->least_commit, took_us, 16);
}

void pace_wake(struct pace *pace)
{
    pace->due = true;
}

void pace_armed(struct pace *pace, bool armed)
{
    /* What was committed in silence just before has to be fetched by one more read. */
    pace->due = pace->due || armed;
    begin_window(pace, !armed, pace->read_at);
}

void pace_read_began(struct pace *pace, uint64_t now)
{
    pace->due = false;
    pace->read_at = now;
}

void pace_read_ended(struct pace *pace, size_t rows, bool more, uint64_t took_us)
{
    if (!more) {
        pace->least_read = follow_least(pace->least_read, took_us, 256);
        uint64_t queued = took_us - pace->least_read;
        pace->queuing =
            (15 * pace->queuing + (queued < MAX_QUEUING_US ? queued : MAX_QUEUING_US)) / 16;
    }
    uint64_t now = pace->read_at;
    pace->due = pace->due || more;
    pace->empty_reads = rows ? 0 : pace->empty_reads + (pace->empty_reads < 100);
    pace->commits += pace->busy ? rows : 0;
    if (pace->busy && now >= pace->window_began + window_ms(pace))
        begin_window(pace, locked_percent(pace, now - pace->window_began) >= CALM_PERCENT, now);
}

uint64_t pace_next_read(const struct pace *pace, enum pace_bell bell)
{
    static const uint64_t DELAYS[] = {1, 1, 1, 1, 2, 2, 4, 8, 16, 32, 64};
    if (pace->due)
        return 0;
    uint64_t delay = pace->poll_ms;
    if (bell != PACE_ARMED) {
        uint64_t most = bell == PACE_DISARMED ? MAX_DISARMED_MS : pace->quick_poll_ms;
        delay = most < delay ? most : delay;
        if (pace->empty_reads < COUNT_OF(DELAYS) && DELAYS[pace->empty_reads] < delay)
            delay = DELAYS[pace->empty_reads];
        uint64_t rest = REST_FACTOR * pace->queuing / 1000;
        rest = rest < MAX_DISARMED_MS ? rest : MAX_DISARMED_MS;
        delay = rest > delay ? rest : delay;
    }
    return pace->read_at + delay;
}

bool pace_wants_bell(const struct pace *pace)
{
    return !pace->busy || pace->empty_reads >= EMPTY_READS_TO_SLEEP;
}
