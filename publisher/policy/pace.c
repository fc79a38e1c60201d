#include "publisher/policy/pace.h"

#include "runtime/memory.h"

#define MAX_DISARMED_MS 20
#define EAGER_READS 8
#define LEAST_ROTA_MS 100
/* Reads that have to queue mean a busy server, which fewer and larger batches spare. The rounds
 * themselves cause a little queuing, so the rest grows with its square: 1 ms at this much. */
#define USUAL_QUEUING_US 400
#define MAX_QUEUING_US 4000

void pace_rung(struct pace *pace, bool pressing, uint64_t now)
{
    pace->busy = pace->busy || pressing;
    pace->active_at = now;
    pace->empty_reads = 0;
    pace->due = pace->rung = true;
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
}

void pace_read_began(struct pace *pace, uint64_t now)
{
    pace->due = pace->rung = false;
    pace->read_at = now;
}

void pace_read_ended(struct pace *pace, uint64_t rows, bool more, uint64_t took_us)
{
    if (!more) {
        pace->least_read_us = follow_least(pace->least_read_us, took_us, 256);
        uint64_t queued = took_us - pace->least_read_us;
        pace->queuing_us =
            (15 * pace->queuing_us + (queued < MAX_QUEUING_US ? queued : MAX_QUEUING_US)) / 16;
    }
    pace->due = pace->due || more;
    pace->empty_reads = rows ? 0 : pace->empty_reads + (pace->empty_reads < 100);
    pace->active_at = rows ? pace->read_at : pace->active_at;
    ringing_read(pace->ringing, rows, pace->read_at);
}

uint64_t pace_next_read(const struct pace *pace, enum pace_bell bell)
{
    static const uint64_t DELAYS[] = {1, 1, 1, 1, 2, 2, 4, 8, 16, 32, 64};
    if (pace->due)
        return 0;
    uint64_t delay = pace->poll_ms;
    if (bell != PACE_ARMED) {
        uint64_t most =
            bell == PACE_DISARMED && pace_wants_bell(pace) ? MAX_DISARMED_MS : pace->quick_poll_ms;
        delay = most < delay ? most : delay;
        if (pace->empty_reads < COUNT_OF(DELAYS) && DELAYS[pace->empty_reads] < delay)
            delay = DELAYS[pace->empty_reads];
        uint64_t rest =
            pace->queuing_us * pace->queuing_us / ((uint64_t)USUAL_QUEUING_US * USUAL_QUEUING_US);
        rest = rest < MAX_DISARMED_MS ? rest : MAX_DISARMED_MS;
        delay = rest > delay ? rest : delay;
    }
    return delay < LEAST_ROTA_MS ? pace->read_at + delay
                                 : rota_next(pace->rota, pace->read_at, delay);
}

bool pace_expects_rows(const struct pace *pace)
{
    return pace->rung || (pace->busy && pace->empty_reads < EAGER_READS);
}

bool pace_is_idle(const struct pace *pace)
{
    return !pace->due && pace->empty_reads > 0 && !pace_expects_rows(pace);
}

bool pace_wants_bell(const struct pace *pace)
{
    return !pace->busy || pace->ringing->calm ||
           pace->read_at >= pace->active_at + ringing_quiet_ms(pace->ringing);
}
