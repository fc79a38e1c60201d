#include "cli/web/page/plots.h"

#include "cli/web/page/html.h"

#include <math.h>

#define FEWEST_POINTS 30

static const struct {
    const char *title;
    void (*add_value)(struct buffer *out, double value);
} PLOTS[PLOT_COUNT] = {
    [PLOT_BACKLOG] = {"rows in the backlog", html_add_count},
    [PLOT_RATE] = {"published a second", html_add_count},
    [PLOT_DELAY] = {"mean delay", html_add_seconds},
};

static void add_plot(struct buffer *out, enum plot plot, const float *points)
{
    float most = NAN;
    size_t first = MONITOR_POINTS - FEWEST_POINTS;
    for (size_t i = MONITOR_POINTS; i-- > 0;) {
        most = fmaxf(most, points[i]);
        first = i < first && !isnan(points[i]) ? i : first;
    }
    buffer_add_text(out, "<figure><figcaption><b>");
    PLOTS[plot].add_value(out, points[MONITOR_POINTS - 1]);
    buffer_format(out, "</b><span class=dim>%s</span><span class=dim>peak ", PLOTS[plot].title);
    PLOTS[plot].add_value(out, most);
    buffer_format(out,
                  "</span></figcaption><svg viewBox='%zu 0 %zu 100' preserveAspectRatio=none "
                  "role=img aria-label='%s'><path d='",
                  first, MONITOR_POINTS - 1 - first, PLOTS[plot].title);
    for (size_t i = first; i < MONITOR_POINTS; i++) {
        bool starts = i == first || isnan(points[i - 1]);
        if (!isnan(points[i]))
            buffer_format(out, starts ? "M%zu %.0fh0" : "L%zu %.0f", i,
                          98 - (most > 0 ? 90 * (double)(points[i] / most) : 0));
    }
    buffer_format(out, "'/></svg><span class=dim>last %zu s</span></figure>",
                  (MONITOR_POINTS - first) * MONITOR_SAMPLE_MS / 1000);
}

void plots_add(struct buffer *out, const struct history *history)
{
    buffer_add_text(out, "<div class=plots>");
    for (enum plot plot = 0; plot < PLOT_COUNT; plot++)
        add_plot(out, plot, history->points[plot]);
    buffer_add_text(out, "</div>");
}
