/* The status page. It is drawn here; the browser only fetches it again. */
#include "cli/web/monitor.h"

#include "cli/page.h"
#include "runtime/pg/quote.h"
#include "runtime/random.h"
#include "runtime/text.h"
#include "schema/template.h"

#include <inttypes.h>
#include <math.h>

#define MAX_PLOTTED 24

static void add_html(struct buffer *out, const char *text)
{
    struct buffer printable = {0};
    text_add_printable(&printable, slice_of(text));
    for (const char *c = buffer_text(&printable); *c; c++) {
        if (strchr("<>&\"'", *c))
            buffer_format(out, "&#%d;", *c);
        else
            buffer_add_char(out, *c);
    }
    buffer_free(&printable);
}

static void add_amount(struct buffer *out, enum plot plot, double value)
{
    if (isnan(value))
        buffer_add_text(out, "–");
    else if (plot == PLOT_DELAY && value < 0.1)
        buffer_format(out, "%.1fms", value * 1000);
    else if (plot == PLOT_DELAY)
        text_add_duration(out, (uint64_t)(value * 1000));
    else if (value >= 1e4)
        buffer_format(out, value >= 1e6 ? "%.1fM" : "%.1fk", value / (value >= 1e6 ? 1e6 : 1e3));
    else
        buffer_format(out, "%.0f", value);
}

static void add_plot(struct buffer *out, enum plot plot, const float *points)
{
    static const char *const TITLES[PLOT_COUNT] = {"rows in the backlog", "published a second",
                                                   "mean delay"};
    float most = NAN;
    size_t first = MONITOR_POINTS - 30;
    for (size_t i = MONITOR_POINTS; i-- > 0;) {
        most = fmaxf(most, points[i]);
        first = i < first && !isnan(points[i]) ? i : first;
    }
    buffer_add_text(out, "<figure><figcaption><b>");
    add_amount(out, plot, points[MONITOR_POINTS - 1]);
    buffer_format(out, "</b><span class=dim>%s</span><span class=dim>peak ", TITLES[plot]);
    add_amount(out, plot, most);
    buffer_format(out,
                  "</span></figcaption><svg viewBox='%zu 0 %zu 100' preserveAspectRatio=none "
                  "role=img aria-label='%s'><path d='",
                  first, MONITOR_POINTS - 1 - first, TITLES[plot]);
    for (size_t i = first; i < MONITOR_POINTS; i++) {
        bool starts = i == first || isnan(points[i - 1]);
        if (!isnan(points[i]))
            buffer_format(out, starts ? "M%zu %.0fh0" : "L%zu %.0f", i,
                          98 - (most > 0 ? 90 * (double)(points[i] / most) : 0));
    }
    buffer_format(out, "'/></svg><span class=dim>last %zu s</span></figure>",
                  (MONITOR_POINTS - first) * MONITOR_SAMPLE_MS / 1000);
}

static void add_failures(struct buffer *out, const PGresult *failures, size_t outbox)
{
    bool any = false;
    for (int row = 0; row < PQntuples(failures); row++) {
        if (pg_integer(failures, row, "outbox") != (int64_t)outbox)
            continue;
        buffer_add_text(out, any ? "" : "<table><tr>");
        for (int column = 1; !any && column < PQnfields(failures); column++)
            buffer_format(out, "<th>%s", PQfname(failures, column));
        any = true;
        buffer_add_text(out, "<tr>");
        for (int column = 1; column < PQnfields(failures); column++) {
            buffer_add_text(out, "<td>");
            add_html(out, PQgetvalue(failures, row, column));
        }
    }
    buffer_add_text(out, any ? "</table>" : "");
}

static void add_badge(struct buffer *out, bool good, const char *text)
{
    buffer_format(out, "<span class=%s>%s</span>", good ? "good" : "bad", text);
}

static void add_outbox(struct buffer *out, const struct monitor *monitor, size_t index)
{
    const char *owner = monitor_text(monitor, index, "owner");
    const char *cause = monitor_text(monitor, index, "cause");
    bool known = monitor_text(monitor, index, "table");
    double oldest = monitor_figure(monitor, index, "oldest_pending_seconds");
    buffer_add_text(out, "<section><header><h2>");
    add_html(out, monitor->surroundings->declared->outboxes[index].queue.display);
    buffer_add_text(out, "</h2><span class=dim>");
    if (owner) {
        buffer_add_text(out, "published by ");
        add_html(out, publisher_stats(monitor->publisher, index)->owned ? "this sidecar" : owner);
    }
    if (oldest > 0) {
        buffer_add_text(out, " · oldest row ");
        text_add_duration(out, (uint64_t)(oldest * 1000));
    }
    buffer_add_text(out, "</span>");
    add_badge(out, known && !cause,
              !known                                         ? "unknown"
              : monitor_figure(monitor, index, "paused") > 0 ? "paused"
              : cause                                        ? "stalled"
                                                             : "flowing");
    buffer_add_text(out, cause ? "</header><p class=cause>" : "</header>");
    add_html(out, cause);
    const char *capture = monitor_text(monitor, index, "capture");
    if (capture && cause && strcmp(capture, cause) != 0) {
        buffer_add_text(out, "<p class=cause>");
        add_html(out, capture);
    }
    buffer_add_text(out, "<div class=plots>");
    for (enum plot plot = 0; plot < PLOT_COUNT && (index < MAX_PLOTTED || cause); plot++)
        add_plot(out, plot, monitor->histories[index].points[plot]);
    buffer_add_text(out, "</div>");
    if (known)
        add_failures(out, monitor->failures, index);
    buffer_add_text(out, "</section>");
}

static void add_feed(struct buffer *out, const struct monitor *monitor, size_t index)
{
    static const char *const FIGURES[] = {"lag", "pending", "processing", "dead"};
    const struct feed_settings *feed = &monitor->surroundings->declared->feeds[index];
    const char *cause = monitor_feed_text(monitor, index, "cause");
    bool known = monitor_feed_text(monitor, index, "table");
    buffer_add_text(out, "<section><header><h2>");
    add_html(out, feed->name);
    buffer_format(out, "</h2><span class=dim>%s", feed->kind == FEED_INBOX ? "inbox" : "mirror");
    for (size_t i = 0; i < (feed->kind == FEED_INBOX ? COUNT_OF(FIGURES) : 1); i++) {
        buffer_format(out, " · %s ", FIGURES[i]);
        add_amount(out, PLOT_BACKLOG, monitor_feed_figure(monitor, index, FIGURES[i]));
    }
    buffer_add_text(out, "</span>");
    add_badge(out, known && !cause, !known ? "unknown" : cause ? "stalled" : "flowing");
    buffer_add_text(out, cause ? "</header><p class=cause>" : "</header>");
    add_html(out, cause);
    buffer_add_text(out, "</section>");
}

void page_answer(void *data, struct http_response *response)
{
    const struct monitor *monitor = data;
    struct publisher_health health = monitor_health(monitor);
    struct buffer content = {0};
    buffer_add_text(&content, "<header><h1>pgcrier</h1><span class=dim>" PGCRIER_VERSION " · ");
    add_html(&content, monitor->surroundings->name);
    buffer_add_text(&content, "</span>");
    bool database = monitor_database_is_up(monitor);
    add_badge(&content, database, database ? "database up" : "database down");
    for (int kind = 0; kind < SINK_KINDS; kind++) {
        char badge[32];
        snprintf(badge, sizeof badge, "%s %s", SINK_RULES[kind].title,
                 health.sinks[kind] == SINK_UP ? "up" : "down");
        if (health.sinks[kind] != SINK_OFF)
            add_badge(&content, health.sinks[kind] == SINK_UP, badge);
    }
    if (health.listens)
        add_badge(&content, health.hears, health.hears ? "listening" : "polling");
    buffer_add_text(&content, "</header>");
    for (size_t i = 0; i < monitor->surroundings->declared->outbox_count; i++)
        add_outbox(&content, monitor, i);
    for (size_t i = 0; i < monitor->surroundings->declared->feed_count; i++)
        add_feed(&content, monitor, i);

    char nonce[20];
    snprintf(nonce, sizeof nonce, "%016" PRIx64, random_bits());
    struct pairs parts = {0};
    pairs_set(&parts, "nonce", nonce);
    pairs_set(&parts, "main", buffer_text(&content));
    char *page = template_fill(page_frame, &parts);
    buffer_add_text(&response->body, page);
    response->type = "text/html; charset=utf-8";
    snprintf(response->policy, sizeof response->policy,
             "default-src 'none'; connect-src 'self'; img-src data:; style-src 'nonce-%s'; "
             "script-src 'nonce-%s'",
             nonce, nonce);
    free(page);
    pairs_free(&parts);
    buffer_free(&content);
}
