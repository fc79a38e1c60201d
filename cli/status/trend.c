#include "cli/status/trend.h"

#include "runtime/timer.h"

#include <math.h>

static void print_sparkline(const double *values, size_t count)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    for (size_t i = 0; i < count; i++)
        fputs(BARS[most > 0 ? (size_t)ceil(values[i] / most * 7) : 0], stdout);
}

/* Rows written are told by their ids, so those of a rollback count too. */
void trend_follow(struct trend *trend, const PGresult *status, int row)
{
    double backlog = pg_real(status, row, "pending") + pg_real(status, row, "processing") +
                     pg_real(status, row, "failed") + pg_real(status, row, "quarantined");
    int64_t newest = pg_integer(status, row, "newest_id");
    if (trend->count == TREND_HISTORY) {
        trend->count--;
        memmove(trend->backlog, trend->backlog + 1, trend->count * sizeof(double));
        memmove(trend->rate, trend->rate + 1, trend->count * sizeof(double));
    }
    double seconds = (double)(timer_now() - trend->at) / 1000;
    trend->written = trend->count ? fmax(0, (double)(newest - trend->newest_id)) / seconds : 0;
    trend->rate[trend->count] =
        trend->count
            ? fmax(0, trend->written - (backlog - trend->backlog[trend->count - 1]) / seconds)
            : 0;
    trend->backlog[trend->count++] = backlog;
    trend->newest_id = newest;
    trend->at = timer_now();
}

void trend_print(const struct trend *trend)
{
    printf("  backlog  %9.0f    ", trend->backlog[trend->count - 1]);
    print_sparkline(trend->backlog, trend->count);
    printf("\n  sent     %9.0f/s  ", trend->rate[trend->count - 1]);
    print_sparkline(trend->rate, trend->count);
    printf("\n  written  %9.0f/s\n", trend->written);
}
