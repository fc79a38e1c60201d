#include "cli/progress.h"

#include "runtime/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define BAR_WIDTH 30
#define REDRAW_MS 100

struct progress progress_begin(const char *label, uint64_t total)
{
    return (struct progress){
        .label = label, .total = total, .began = timer_now(), .shown = isatty(STDERR_FILENO)};
}

void progress_show(struct progress *progress, uint64_t done)
{
    uint64_t now = timer_now();
    if (!progress->shown || now < progress->drawn_at + REDRAW_MS)
        return;
    progress->drawn_at = now;
    char bar[BAR_WIDTH + 16] = "";
    if (progress->total) {
        double share = done < progress->total ? (double)done / (double)progress->total : 1;
        snprintf(bar, sizeof bar, "[%-*.*s] %3.0f%% ", BAR_WIDTH, (int)(share * BAR_WIDTH),
                 "##############################", share * 100);
    }
    /* The cursor goes back to the start, so a log line overwrites the bar. */
    fprintf(stderr, "%s %s%" PRIu64 " rows, %.0f/s\033[K\r", progress->label, bar, done,
            (double)done * 1000 / (double)(now - progress->began + 1));
}

uint64_t progress_ahead(const struct progress *progress, uint64_t done, uint64_t rate)
{
    uint64_t due = progress->began + (rate ? done * 1000 / rate : 0);
    uint64_t now = timer_now();
    return due > now ? due - now : 0;
}

void progress_end(struct progress *progress)
{
    if (progress->drawn_at)
        fputs("\033[K", stderr);
}

void progress_follow(void *data, uint64_t done, uint64_t total)
{
    struct progress *progress = data;
    progress->total = total;
    progress_show(progress, done);
}
