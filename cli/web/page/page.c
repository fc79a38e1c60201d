/* The status page. It is drawn here; the browser only fetches it again. One page shows
 * TABLES_A_PAGE tables at most, the worst first, so its size does not grow with their number. */
#include "cli/page.h"
#include "cli/web/page/html.h"
#include "cli/web/page/views.h"
#include "runtime/random.h"
#include "schema/template.h"

#include <inttypes.h>

#define TABLES_A_PAGE 50
#define MAX_CARDS 6
#define MAX_WORDS 200

static void add_badge(struct buffer *out, bool good, const char *what, const char *state)
{
    buffer_format(out, "<span class=%s>%s %s</span>", good ? "good" : "bad", what, state);
}

static void add_outage(struct buffer *out, const struct monitor *monitor, const char *what,
                       const struct outage *outage)
{
    if (!outage || !outage_is_on(outage))
        return;
    char *cause = log_redact(monitor->surroundings->log, outage->cause.message);
    buffer_format(out, "<p class=cause>%s: ", what);
    html_add_text(out, cause, sizeof outage->cause.message);
    buffer_add_text(out, "</p>");
    free(cause);
}

static void add_dependencies(struct buffer *out, const struct monitor *monitor)
{
    const struct surroundings *surroundings = monitor->surroundings;
    struct publisher_health health = monitor_health(monitor);
    buffer_add_text(out, "<h1><a href='?'>pgcrier</a></h1><span class=dim>" PGCRIER_VERSION " · ");
    html_add_text(out, surroundings->name, MAX_WORDS);
    buffer_add_text(out, "</span>");
    bool database = monitor_database_is_up(monitor);
    add_badge(out, database, "database", database ? "up" : "down");
    for (int kind = 0; kind < SINK_KINDS; kind++)
        if (health.sinks[kind] != SINK_OFF)
            add_badge(out, health.sinks[kind] == SINK_UP, SINK_RULES[kind].title,
                      health.sinks[kind] == SINK_UP ? "up" : "down");
    if (health.listens)
        buffer_add_text(out, health.hears ? "<span class=good>listening</span>"
                                          : "<span class=warn>polling</span>");
    add_outage(out, monitor, "The database", pg_pool_outage(surroundings->pool));
    add_outage(out, monitor, "Kafka", surroundings->brokers);
    add_outage(out, monitor, "The figures cannot be read", &monitor->outage);
}

/* How many tables are in each state, as links to those tables. */
static void add_counts(struct buffer *out, const struct entries *entries, size_t total,
                       const struct entry_filter *filter)
{
    buffer_format(out, "<a class=all href='?'>%zu table%s</a>", total, total == 1 ? "" : "s");
    for (enum entry_state state = 0; state < ENTRY_STATES; state++) {
        const char *name = ENTRY_STATE_NAMES[state];
        if (!entries->in_state[state])
            continue;
        buffer_format(out, "<a class=%s%s href='?state=", view_class(state),
                      filter->state && strcmp(filter->state, name) == 0 ? " aria-current=true"
                                                                        : "");
        html_add_parameter(out, name);
        buffer_format(out, "'>%s: %zu</a>", name, entries->in_state[state]);
    }
}

static void add_turn(struct buffer *out, const struct entry_filter *filter, size_t page,
                     const char *relation, const char *title)
{
    const char *const kept[][2] = {{"q", filter->words}, {"state", filter->state}};
    buffer_format(out, " <a rel=%s href='?page=%zu", relation, page + 1);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (!kept[i][1] || !*kept[i][1])
            continue;
        buffer_format(out, "&amp;%s=", kept[i][0]);
        html_add_parameter(out, kept[i][1]);
    }
    buffer_format(out, "'>%s</a>", title);
}

/* `asked` counts pages from 1, and may be anything. */
static void add_tables(struct buffer *out, const struct monitor *monitor,
                       const struct entries *entries, const struct entry_filter *filter,
                       const char *asked)
{
    if (!entries->count) {
        buffer_add_text(out, "<section>No table matches.</section>");
        return;
    }
    size_t last = (entries->count - 1) / TABLES_A_PAGE;
    long number = asked ? strtol(asked, NULL, 10) : 1;
    size_t page = number < 1 ? 0 : (size_t)number > last ? last : (size_t)number - 1;
    size_t first = page * TABLES_A_PAGE;
    size_t end = page == last ? entries->count : first + TABLES_A_PAGE;
    /* Among many tables, only those in known trouble get a card. */
    size_t next = first;
    for (; next < end && next < MAX_CARDS; next++) {
        const bool *states = entries->items[next].states;
        if (entries->count > MAX_CARDS && (states[ENTRY_OK] || states[ENTRY_UNKNOWN]))
            break;
        view_add_card(out, monitor, &entries->items[next]);
    }
    view_add_list(out, monitor, entries->items + next, end - next);
    if (!last)
        return;
    buffer_format(out, "<footer>%zu to %zu of %zu", first + 1, end, entries->count);
    if (page > 0)
        add_turn(out, filter, page - 1, "prev", "Previous");
    if (page < last)
        add_turn(out, filter, page + 1, "next", "Next");
    buffer_add_text(out, "</footer>");
}

/* Empties `part`. */
static void set_part(struct pairs *parts, const char *name, struct buffer *part)
{
    pairs_set(parts, name, buffer_text(part));
    buffer_free(part);
}

void page_answer(void *data, struct http_response *response)
{
    const struct monitor *monitor = data;
    const struct entry_filter filter = {.words = http_parameter(response->request, "q"),
                                        .state = http_parameter(response->request, "state"),
                                        .name = http_parameter(response->request, "table")};
    struct entries entries = entries_find(monitor, &filter);
    struct pairs parts = {0};
    struct buffer part = {0};
    add_dependencies(&part, monitor);
    set_part(&parts, "dependencies", &part);
    add_counts(&part, &entries, declared_count(monitor->surroundings->declared), &filter);
    set_part(&parts, "counts", &part);
    html_add_text(&part, filter.words, MAX_WORDS);
    set_part(&parts, "words", &part);
    add_tables(&part, monitor, &entries, &filter, http_parameter(response->request, "page"));
    set_part(&parts, "tables", &part);
    entries_free(&entries);

    char nonce[20];
    snprintf(nonce, sizeof nonce, "%016" PRIx64, random_bits());
    pairs_set(&parts, "nonce", nonce);
    char *page = template_fill(page_frame, &parts);
    buffer_add_text(&response->body, page);
    response->type = "text/html; charset=utf-8";
    snprintf(response->policy, sizeof response->policy,
             "default-src 'none'; connect-src 'self'; img-src data:; style-src 'nonce-%s'; "
             "script-src 'nonce-%s'",
             nonce, nonce);
    free(page);
    pairs_free(&parts);
}
