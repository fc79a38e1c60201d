#include "publisher/core/cursor.h"

#include "publisher/core/sweep.h"
#include "publisher/policy/scan.h"

#define PROBE_EVERY_MS 50
/* Surveys are thorough this often, or with each fallback poll if those come sooner. */
#define THOROUGH_EVERY_MS 5000
#define THOROUGH_WITHOUT_BELL_MS 500

struct cursor {
    struct crew *crew;
    struct sweep *sweep;
    struct scan scan;
    struct scan_read aimed;
    struct store_survey survey;
    bool restarts;     /* The next read scans from the start. */
    int64_t until;     /* Reads look at no higher id, until one has got there. */
    uint64_t retry_at; /* When the next failed row may be tried. */
    uint64_t probe_at;
    uint64_t thorough_at;
    char *holders; /* Of the sequence, at the scan's candidate. */
};

struct cursor *cursor_new(struct crew *crew, bool has_floor, int64_t last_settled)
{
    struct cursor *cursor = memory_zeroed(1, sizeof *cursor);
    *cursor = (struct cursor){
        .crew = crew, .sweep = sweep_new(crew), .until = INT64_MAX, .retry_at = NEVER};
    scan_init(&cursor->scan, has_floor);
    scan_settled(&cursor->scan, last_settled);
    return cursor;
}

void cursor_free(struct cursor *cursor)
{
    sweep_free(cursor->sweep);
    scan_free(&cursor->scan);
    ranges_free(&cursor->aimed.ranges);
    free(cursor->holders);
    free(cursor);
}

bool cursor_is_idle(const struct cursor *cursor)
{
    return sweep_is_idle(cursor->sweep);
}

bool cursor_is_stale(struct cursor *cursor)
{
    bool freed = topics_review(cursor->crew->topics);
    bool found = sweep_take_finding(cursor->sweep);
    if (freed || found || context_is_due(cursor->crew->context, cursor->retry_at))
        cursor->restarts = true;
    return cursor->restarts;
}

static void follow_pipeline(struct cursor *cursor)
{
    struct departures departures = pipeline_take_departures(cursor->crew->pipeline);
    scan_settled(&cursor->scan, departures.highest_settled);
    if (departures.lowest_released != INT64_MAX)
        scan_reopen(&cursor->scan, departures.lowest_released);
    if (departures.read_until != INT64_MAX)
        cursor->until = departures.read_until;
}

void cursor_doubt(struct cursor *cursor)
{
    cursor->thorough_at = 0;
}

static bool is_thorough(struct cursor *cursor, uint64_t now)
{
    const struct context *context = cursor->crew->context;
    if (now < cursor->thorough_at && !cursor->survey.has_failures)
        return false;
    uint64_t most = cursor->survey.bell_broken ? THOROUGH_WITHOUT_BELL_MS : THOROUGH_EVERY_MS;
    uint64_t poll = context->settings->poll_interval_ms;
    cursor->thorough_at = rota_next(&context->rota, now, poll < most ? poll : most);
    return true;
}

void cursor_aim(struct cursor *cursor, struct store_read *read, bool caught_up)
{
    struct crew *crew = cursor->crew;
    follow_pipeline(cursor);
    if (cursor->restarts ||
        sweep_advance(cursor->sweep, &cursor->scan, caught_up, read->timeout_ms)) {
        scan_restart(&cursor->scan);
        cursor->retry_at = NEVER;
    }
    cursor->restarts = false;

    struct ranges *ids = &cursor->aimed.ranges;
    scan_begin_read(&cursor->scan, &cursor->aimed);
    pipeline_subtract(crew->pipeline, ids);
    if (cursor->until != INT64_MAX)
        ranges_remove(ids, cursor->until + 1, INT64_MAX);
    if (cursor->survey.paused)
        ranges_free(ids);
    read->choice.ids = ids;

    uint64_t now = context_now(crew->context);
    bool skips = cursor->survey.has_failures || topics_skipped(crew->topics)->count;
    read->probes = now >= cursor->probe_at && scan_wants_floor(&cursor->scan, skips);
    read->holders = cursor->holders;
    read->thorough = is_thorough(cursor, now);
    if (read->probes)
        cursor->probe_at = now + PROBE_EVERY_MS;
}

static void keep_survey(struct cursor *cursor, const struct store_read *read)
{
    struct store_survey last = cursor->survey;
    cursor->survey = read->survey;
    if (!read->thorough) {
        cursor->survey.bell_broken = last.bell_broken;
        cursor->survey.writes = last.writes;
        cursor->survey.retry_in_ms = NEVER;
    } else if (read->survey.bell_broken && !last.bell_broken) {
        cursor_doubt(cursor);
    }
}

bool cursor_surveyed(struct cursor *cursor, const struct store_read *read)
{
    const struct context *context = cursor->crew->context;
    const struct store_survey *survey = &cursor->survey;
    bool was_paused = survey->paused;
    bool revised = read->survey.revision != survey->revision;
    keep_survey(cursor, read);
    /* A survey names only tries that are still to come, so an earlier one must not be forgotten. */
    uint64_t retry_at = context_after(context, survey->retry_in_ms);
    if (retry_at < cursor->retry_at)
        cursor->retry_at = retry_at + 1;
    if (survey->paused != was_paused)
        log_write(context->log, LOG_LEVEL_INFO, context->name,
                  survey->paused ? "paused" : "resumed");
    cursor->restarts = cursor->restarts || revised || survey->paused != was_paused;
    /* A read that left nothing out is a true prefix, whatever has come free. */
    return !survey->paused && !was_paused && (!revised || cursor->aimed.whole);
}

bool cursor_pass(struct cursor *cursor, const struct store_rows *rows, bool full, int64_t *through)
{
    struct ranges ids = {0};
    for (size_t i = 0; i < rows->count; i++)
        ranges_append(&ids, rows->items[i].id, rows->items[i].id);
    *through = full ? rows->items[rows->count - 1].id : cursor->until;
    cursor->until = INT64_MAX;
    bool usable = scan_end_read(&cursor->scan, &cursor->aimed, &ids, *through);
    ranges_free(&ids);
    return usable;
}

void cursor_answered(struct cursor *cursor, const struct store_read *read)
{
    if (cursor->aimed.whole)
        sweep_ended(cursor->sweep, read->call.took_us);
    if (read->probes &&
        scan_probed(&cursor->scan, read->probe.last_value, read->probe.none, read->probe.ended)) {
        free(cursor->holders);
        cursor->holders = memory_text(read->probe.holders);
    }
}

const struct store_survey *cursor_survey(const struct cursor *cursor)
{
    return &cursor->survey;
}

bool cursor_will_restart(const struct cursor *cursor)
{
    return cursor->restarts;
}
