#include "publisher/plan/pace.h"

#include "runtime/memory.h"

#define RING_WINDOW_MS 50
#define BUSY_RINGS 20
#define EMPTY_READS_TO_SLEEP 6
#define MAX_DISARMED_MS 20
#define BRISK_READ_MS 2
#define REST_FACTOR 4

void pace_rung(struct pace *pace, uint64_t now)
{
    if (now >= pace->rings_since + RING_WINDOW_MS) {
        pace->rings_since = now;
        pace->rings = 0;
    }
    pace->busy = pace->busy || ++pace->rings >= BUSY_RINGS;
    pace->empty_reads = 0;
    pace->due = true;
}

void pace_wake(struct pace *pace)
{
    pace->due = true;
}

void pace_armed(struct pace *pace, bool armed)
{
    /* What was committed in silence just before has to be fetched by one more read. */
    pace->due = pace->due || armed;
    pace->busy = !armed;
    pace->rings = 0;
}

void pace_read_began(struct pace *pace, uint64_t now)
{
    pace->due = false;
    pace->read_at = now;
}

void pace_read_ended(struct pace *pace, bool found, bool more, uint64_t now)
{
    pace->took = now - pace->read_at;
    pace->due = pace->due || more;
    pace->empty_reads = found ? 0 : pace->empty_reads + (pace->empty_reads < 100);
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
        /* Slow reads mean a busy server, which fewer and larger batches spare. */
        uint64_t rest = pace->took > BRISK_READ_MS ? REST_FACTOR * pace->took : 0;
        rest = rest < MAX_DISARMED_MS ? rest : MAX_DISARMED_MS;
        delay = rest > delay ? rest : delay;
    }
    return pace->read_at + delay;
}

bool pace_wants_bell(const struct pace *pace)
{
    return !pace->busy || pace->empty_reads >= EMPTY_READS_TO_SLEEP;
}
