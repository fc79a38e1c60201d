#include "cli/web/page/views.h"

#include "cli/web/page/html.h"
#include "cli/web/page/plots.h"

#include <math.h>

/* The most bytes of a text that are shown. */
#define SHORT_TEXT 200
#define CELL_TEXT 400
#define LONG_TEXT 4000

const char *view_class(enum entry_state state)
{
    return state == ENTRY_OK ? "good" : state >= ENTRY_RETRYING ? "warn" : "bad";
}

static void add_name(struct buffer *out, const struct entry *entry)
{
    buffer_add_text(out, "<a href='?table=");
    html_add_parameter(out, entry->name);
    buffer_add_text(out, "'>");
    html_add_text(out, entry->name, SHORT_TEXT);
    buffer_add_text(out, "</a>");
}

static void add_states(struct buffer *out, const struct entry *entry)
{
    for (enum entry_state state = 0; state < ENTRY_STATES; state++)
        if (entry->states[state])
            buffer_format(out, "<span class=%s>%s</span> ", view_class(state),
                          ENTRY_STATE_NAMES[state]);
}

static double figure(const struct monitor *monitor, const struct entry *entry, const char *column)
{
    return (entry->feed ? monitor_feed_figure : monitor_figure)(monitor, entry->index, column);
}

static void add_owner(struct buffer *out, const struct monitor *monitor, const struct entry *entry)
{
    const char *owner =
        (entry->feed ? monitor_feed_text : monitor_text)(monitor, entry->index, "owner");
    if (!owner)
        return;
    buffer_add_text(out, " · owned by ");
    html_add_text(out, strcmp(owner, monitor->surroundings->name) == 0 ? "this sidecar" : owner,
                  SHORT_TEXT);
}

static void add_causes(struct buffer *out, const struct entry *entry)
{
    if (entry->cause) {
        buffer_add_text(out, "<p class=cause>");
        html_add_text(out, entry->cause, LONG_TEXT);
        if (entry->since)
            buffer_format(out, " <span class=dim>since %.19sZ</span>", entry->since);
        buffer_add_text(out, "</p>");
    }
    if (entry->capture) {
        buffer_add_text(out, "<p class=cause>");
        html_add_text(out, entry->capture, LONG_TEXT);
        buffer_add_text(out, "</p>");
    }
}

static void add_failures(struct buffer *out, const PGresult *failures, size_t outbox)
{
    bool any = false;
    for (int row = 0; row < PQntuples(failures); row++) {
        if (pg_integer(failures, row, "outbox") != (int64_t)outbox)
            continue;
        buffer_add_text(out, any ? "" : "<div class=wide><table class=failures><tr>");
        for (int column = 1; !any && column < PQnfields(failures); column++)
            buffer_format(out, "<th>%s", PQfname(failures, column));
        any = true;
        buffer_add_text(out, "<tr>");
        for (int column = 1; column < PQnfields(failures); column++) {
            buffer_add_text(out, "<td>");
            html_add_text(out, PQgetvalue(failures, row, column), CELL_TEXT);
        }
    }
    buffer_add_text(out, any ? "</table></div>" : "");
}

static void add_feed_figures(struct buffer *out, const struct monitor *monitor,
                             const struct entry *entry)
{
    static const struct {
        const char *column, *title;
        bool is_of_inboxes;
    } FIGURES[] = {{"lag", "records behind"},
                   {"stopped_partitions", "stopped partitions"},
                   {"pending", "pending", true},
                   {"processing", "processing", true},
                   {"dead", "dead", true}};
    buffer_add_text(out, "<p class=figures>");
    for (size_t i = 0; i < COUNT_OF(FIGURES); i++) {
        if (FIGURES[i].is_of_inboxes && entry->feed->kind != FEED_INBOX)
            continue;
        buffer_add_text(out, "<span><b>");
        html_add_count(out, figure(monitor, entry, FIGURES[i].column));
        buffer_format(out, "</b> <span class=dim>%s</span></span>", FIGURES[i].title);
    }
    buffer_add_text(out, "</p>");
}

void view_add_card(struct buffer *out, const struct monitor *monitor, const struct entry *entry)
{
    buffer_add_text(out, "<section class=card><header><h2>");
    add_name(out, entry);
    buffer_add_text(out, "</h2><span class=dim>");
    html_add_text(out, entry->about, CELL_TEXT);
    add_owner(out, monitor, entry);
    double oldest = entry->feed ? NAN : figure(monitor, entry, "oldest_pending_seconds");
    if (oldest > 0) {
        buffer_add_text(out, " · oldest row ");
        html_add_seconds(out, oldest);
    }
    buffer_add_text(out, "</span>");
    add_states(out, entry);
    buffer_add_text(out, "</header>");
    add_causes(out, entry);
    if (entry->feed) {
        add_feed_figures(out, monitor, entry);
    } else if (!isnan(figure(monitor, entry, "failed")) || entry->states[ENTRY_UNKNOWN]) {
        /* A table that is missing has nothing to plot. */
        plots_add(out, &monitor->histories[entry->index]);
        if (!entry->states[ENTRY_UNKNOWN])
            add_failures(out, monitor->failures, entry->index);
    }
    buffer_add_text(out, "</section>");
}

static void add_row(struct buffer *out, const struct monitor *monitor, const struct entry *entry)
{
    buffer_add_text(out, "<tr><td>");
    add_name(out, entry);
    buffer_add_text(out, "<td>");
    add_states(out, entry);
    buffer_add_text(out, "<td class=number>");
    html_add_count(out, entry->feed ? figure(monitor, entry, "lag")
                                    : figure(monitor, entry, "pending") +
                                          figure(monitor, entry, "processing"));
    buffer_add_text(out, "<td class=number>");
    html_add_count(
        out,
        entry->feed ? NAN : monitor->histories[entry->index].points[PLOT_RATE][MONITOR_POINTS - 1]);
    buffer_add_text(out, "<td><span class=dim>");
    html_add_text(out, entry->about, SHORT_TEXT);
    buffer_add_text(out, entry->cause ? "</span><br>" : "</span>");
    html_add_text(out, entry->cause, SHORT_TEXT);
}

void view_add_list(struct buffer *out, const struct monitor *monitor, const struct entry *entries,
                   size_t count)
{
    if (!count)
        return;
    buffer_add_text(out, "<section class=wide><table class=list><tr><th>table<th>state<th "
                         "class=number>backlog<th class=number>sent a second<th>details");
    for (size_t i = 0; i < count; i++)
        add_row(out, monitor, &entries[i]);
    buffer_add_text(out, "</table></section>");
}
