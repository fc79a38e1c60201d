#include "consumer/partition.h"

#include "consumer/look.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

#include <inttypes.h>

/* A stopped partition notices a skip within the first, and tries again after the second. */
#define RELOAD_MS 1000
#define RETRY_MS 5000
/* A stored currency that is this far behind is worth a write of its own. */
#define CURRENCY_SLACK_MS 30000

enum state { WAITING, LOADING, READING, FAULTED, REWINDING, STOPPED };

static const struct state_rule STATES[] = {
    [WAITING] = {"waiting", STATE_TO(LOADING)},
    [LOADING] = {"loading", STATE_TO(READING) | STATE_TO(STOPPED) | STATE_TO(WAITING)},
    [READING] = {"reading",
                 STATE_TO(FAULTED) | STATE_TO(REWINDING) | STATE_TO(STOPPED) | STATE_TO(WAITING)},
    [FAULTED] = {"faulted", STATE_TO(REWINDING) | STATE_TO(STOPPED) | STATE_TO(WAITING)},
    [REWINDING] = {"rewinding", STATE_TO(WAITING)},
    [STOPPED] = {"stopped", STATE_TO(LOADING) | STATE_TO(WAITING)},
};

/* How far it has come since it was loaded. */
enum pace { PACE_UNCONFIRMED, PACE_CATCHING_UP, PACE_FOLLOWING };

struct partition {
    struct partition_context *context;
    const char *topic;
    int32_t number;
    char *name;
    enum state state;
    struct position stored;
    struct stop stop;
    uint64_t load_at, retry_at, moved_at;
    uint64_t epoch;
    bool tried;
    bool audited; /* Its position is to be written even if it is unchanged. */

    struct holding held;
    size_t writing; /* How many of them the open write has. */
    int64_t fetched;
    bool at_end;
    enum fetch_fault fault;
    int64_t fault_offset;
    char *fault_reason;

    struct anchor anchor;
    struct look look;
    enum pace pace;
    struct horizon horizon;

    bool write_is_open;
    bool write_rewinds;
    struct position draft;  /* What the open write stores. */
    struct position rewind; /* Where it goes while it is rewinding. */

    int64_t end;
    bool may_be_compacted;
};

static void move(struct partition *p, enum state to, const char *reason)
{
    p->state = state_move(STATES, p->state, to, p->context->log, p->name, reason);
}

static void drop_all(struct partition *p, enum state to, const char *reason)
{
    holding_clear(&p->held);
    look_cancel(&p->look);
    p->writing = 0;
    p->at_end = false;
    move(p, to, reason);
}

static bool lacks_history(const struct partition *p)
{
    return p->anchor.offset < 0 && p->stored.next <= 0;
}

static void doubt(struct partition *p)
{
    if (p->state == READING && !lacks_history(p))
        look_request(&p->look);
}

static void end_stop(struct partition *p, uint64_t now)
{
    if (!p->stop.reason)
        return;
    p->moved_at = now;
    log_write(p->context->log, LOG_LEVEL_INFO, p->context->subject,
              "partition %d of topic %s goes on", p->number, p->topic);
    stop_free(&p->stop);
    p->context->stops_changed = true;
}

/* Takes the stop's strings. */
static void stop_at(struct partition *p, struct stop stop, uint64_t now)
{
    if (!stop_is_same(&p->stop, &stop)) {
        stop_log(&stop, p->context->log, p->context->subject, p->topic, p->number,
                 p->context->skip_command);
        p->context->stops_changed = true;
    }
    stop_free(&p->stop);
    p->stop = stop;
    p->tried = true;
    p->load_at = now + RELOAD_MS;
    p->retry_at = now + RETRY_MS;
    drop_all(p, STOPPED, stop.reason);
}

struct partition *partition_new(struct partition_context *context, const char *topic,
                                int32_t number, uint64_t now)
{
    struct partition *p = memory_zeroed(1, sizeof *p);
    *p = (struct partition){.context = context,
                            .topic = topic,
                            .number = number,
                            .name = memory_format("%s, %s:%d", context->subject, topic, number),
                            .stored.next = OFFSET_NONE,
                            .held.sums = &context->held,
                            .moved_at = now,
                            .end = OFFSET_NONE,
                            .may_be_compacted = true};
    return p;
}

void partition_free(struct partition *partition)
{
    INVARIANT(!partition->write_is_open);
    holding_clear(&partition->held);
    stop_free(&partition->stop);
    free(partition->fault_reason);
    free(partition->name);
    free(partition);
}

const char *partition_topic(const struct partition *partition)
{
    return partition->topic;
}

int32_t partition_number(const struct partition *partition)
{
    return partition->number;
}

const struct position *partition_position(const struct partition *partition)
{
    return &partition->stored;
}

const struct stop *partition_stop(const struct partition *partition)
{
    return &partition->stop;
}

uint64_t partition_load_at(const struct partition *partition)
{
    bool wanted = partition->state == WAITING || partition->state == STOPPED;
    return wanted && !partition->write_is_open ? partition->load_at : UINT64_MAX;
}

void partition_loading(struct partition *partition)
{
    move(partition, LOADING, "its position is needed");
}

bool partition_is_loading(const struct partition *partition)
{
    return partition->state == LOADING;
}

void partition_loaded(struct partition *partition, struct position position, int64_t start,
                      uint64_t now)
{
    struct partition *p = partition;
    INVARIANT(p->state == LOADING && !p->held.count && !p->write_is_open);
    bool skipped =
        position.next != p->stored.next || position.currency.time != p->stored.currency.time;
    if (p->stop.reason && !skipped && now < p->retry_at) {
        p->load_at = now + RELOAD_MS;
        move(p, STOPPED, "nobody has skipped the record");
        return;
    }
    if (position.next > p->stop.first)
        end_stop(p, now);
    p->stored = position;
    p->fetched = position.next < 0 ? start : position.next;
    p->anchor = position.anchor;
    p->pace = PACE_UNCONFIRMED;
    /* With no rows to delete, no tombstone has been missed so far. */
    bool fresh = !position.currency.time || (position.next <= 0 && !position.marks.highest.time);
    if (p->context->deletes)
        horizon_start(&p->horizon,
                      fresh ? (struct currency){p->context->clock_ms} : position.currency);
    p->epoch++;
    move(p, READING, "its position is known");
    doubt(p);
}

void partition_halt(struct partition *partition, const char *reason)
{
    partition->load_at = partition->retry_at = 0;
    partition->tried = false;
    if (partition->state != WAITING)
        drop_all(partition, WAITING, reason);
}

bool partition_is_reading(const struct partition *partition)
{
    return partition->state == READING;
}

uint64_t partition_epoch(const struct partition *partition)
{
    return partition->epoch;
}

int64_t partition_fetched(const struct partition *partition)
{
    return partition->fetched;
}

bool partition_is_overdue(const struct partition *partition)
{
    return horizon_has_passed(&partition->horizon, partition->fetched,
                              partition->context->clock_ms);
}

bool partition_approach(struct partition *partition, int64_t offset, bool after_marker,
                        uint64_t now)
{
    struct partition *p = partition;
    if (p->fetched < 0 || offset <= p->fetched + after_marker || !partition_is_overdue(p))
        return true;
    partition_fault(p, FETCH_TOO_LATE, p->fetched, "tombstones may have been removed", now);
    return false;
}

void partition_hold(struct partition *partition, struct arrival *arrival)
{
    struct partition *p = partition;
    INVARIANT(p->state == READING && arrival->offset >= p->fetched);
    if (lacks_history(p))
        p->anchor = arrival_anchor(arrival);
    holding_add(&p->held, arrival);
    p->fetched = arrival->offset + 1;
    p->at_end = false;
    doubt(p);
}

void partition_reach(struct partition *partition, int64_t offset, bool is_end, uint64_t now)
{
    struct partition *p = partition;
    if (lacks_history(p) && offset > 0)
        p->anchor = (struct anchor){offset - 1, ANCHOR_NO_RECORD};
    p->fetched = offset > p->fetched ? offset : p->fetched;
    p->at_end = p->at_end || is_end;
    if (is_end && p->pace == PACE_CATCHING_UP)
        p->pace = PACE_FOLLOWING;
    if (is_end && !p->held.count) {
        p->tried = true;
        end_stop(p, now);
    }
}

/* Once all that came before the fault has been written. */
static void face_fault(struct partition *p, uint64_t now)
{
    if (p->state != FAULTED || p->held.count || p->write_is_open || p->look.state != LOOK_NONE)
        return;
    if (p->fault == FETCH_OUT_OF_RANGE) {
        look_request(&p->look);
        return;
    }
    if (p->fault == FETCH_TOO_LATE) {
        stop_at(p, stop_at_lapse(p->fetched), now);
        return;
    }
    /* A batch is reported by its first offset, which a skip may have passed already. */
    int64_t offset = p->fault_offset > p->fetched ? p->fault_offset : p->fetched;
    offset = offset > 0 ? offset : 0;
    stop_at(p,
            (struct stop){offset, p->fault == FETCH_BAD_BATCH ? offset : offset - 1, NULL,
                          memory_text(p->fault_reason)},
            now);
}

void partition_fault(struct partition *partition, enum fetch_fault fault, int64_t offset,
                     const char *reason, uint64_t now)
{
    partition->fault = fault;
    partition->fault_offset = offset;
    free(partition->fault_reason);
    partition->fault_reason = memory_text(reason);
    move(partition, FAULTED, reason);
    face_fault(partition, now);
}

void partition_audit(struct partition *partition)
{
    partition->audited = partition->state == READING;
    doubt(partition);
}

bool partition_begin_look(struct partition *partition, int64_t *offset)
{
    struct partition *p = partition;
    if (p->look.state == LOOK_ANCHOR_DUE)
        holding_begin_vouching(&p->held);
    return look_begin(&p->look, p->anchor.offset < 0 ? p->stored.next - 1 : p->anchor.offset,
                      offset);
}

bool partition_is_looking(const struct partition *partition)
{
    return look_is_open(&partition->look);
}

bool partition_is_adopting(const struct partition *partition)
{
    return partition->look.state == LOOK_AT_ANCHOR && partition->anchor.offset < 0;
}

static void rewind_to(struct partition *p, int64_t offset, struct anchor anchor, const char *reason,
                      uint64_t now)
{
    log_write(p->context->log, LOG_LEVEL_WARNING, p->context->subject,
              "partition %d of topic %s %s; reading it again from offset %" PRId64, p->number,
              p->topic, reason, offset);
    /* The end of another log says nothing about how much of it has been read. */
    p->rewind = (struct position){offset, anchor, p->stored.marks,
                                  p->look.verdict == ANCHOR_CONTRADICTED
                                      ? p->stored.currency
                                      : horizon_at(&p->horizon, p->stored.next)};
    end_stop(p, now);
    drop_all(p, REWINDING, reason);
}

/* The anchor holds, and yet a fetch was out of range. */
static void explain_range(struct partition *p, int64_t start, uint64_t now)
{
    if (p->fetched >= 0 && start > p->fetched)
        stop_at(p, stop_at_gap(p->fetched, start - 1), now);
    else if (p->anchor.offset >= 0 && p->anchor.offset + 1 < p->stored.next)
        rewind_to(p, p->anchor.offset + 1, p->anchor, "ends before its stored offset", now);
    else
        partition_halt(p, "the fetch was out of range for a moment");
}

static void vouch(struct partition *p, uint64_t now)
{
    holding_vouch(&p->held, &p->anchor);
    if (p->pace == PACE_UNCONFIRMED)
        p->pace = p->at_end ? PACE_FOLLOWING : PACE_CATCHING_UP;
    if (p->held.count > p->held.vouched)
        look_request(&p->look);
    face_fault(p, now);
}

void partition_sighted(struct partition *partition, struct sighting sighting,
                       const struct marks *marks, uint64_t now)
{
    static const struct anchor NONE = {OFFSET_NONE};
    struct partition *p = partition;
    if (partition_is_adopting(p)) {
        bool found = sighting.kind == SIGHTED_RECORD && sighting.at.offset == p->stored.next - 1;
        p->anchor = found ? sighting.at : (struct anchor){p->stored.next - 1, ANCHOR_NO_RECORD};
        p->stored.marks = p->stored.marks.highest.time ? p->stored.marks : *marks;
    }
    bool lost = p->state == FAULTED && p->fault == FETCH_OUT_OF_RANGE && !p->held.count;
    /* Reading again is the safe answer to doubt, unless it could repeat messages or go on for ever,
     * as it would behind a cleaner that keeps overtaking a long backlog. */
    bool suspected = p->may_be_compacted && (p->context->forgets || p->pace == PACE_CATCHING_UP);
    if (!look_take(&p->look, p->anchor, sighting, lost, suspected))
        return;
    if (p->look.verdict == ANCHOR_HOLDS && lost)
        explain_range(p, sighting.at.offset, now);
    else if (p->look.verdict == ANCHOR_HOLDS)
        vouch(p, now);
    else if (p->look.verdict == ANCHOR_PASSED_OVER && p->stored.next >= 0 &&
             horizon_has_passed(&p->horizon, p->stored.next, p->context->clock_ms))
        stop_at(p, stop_at_lapse(p->stored.next), now);
    else if (p->look.verdict == ANCHOR_PASSED_OVER && p->may_be_compacted)
        rewind_to(p, sighting.at.offset, NONE,
                  "lacks the last record that was read, perhaps by compaction", now);
    else
        rewind_to(p, 0, NONE, "has been created anew or cut back", now);
}

static bool has_new_position(const struct partition *p)
{
    return p->fetched > p->stored.next || p->anchor.offset != p->stored.anchor.offset ||
           horizon_at(&p->horizon, p->fetched).time > p->stored.currency.time + CURRENCY_SLACK_MS;
}

bool partition_has_news(const struct partition *partition)
{
    const struct partition *p = partition;
    if (p->write_is_open || (p->state != READING && p->state != FAULTED))
        return !p->write_is_open && p->state == REWINDING;
    return p->held.vouched ||
           (p->state == READING && !p->held.count && p->look.state == LOOK_NONE &&
            p->fetched >= 0 && (p->audited || has_new_position(p)));
}

const struct arrival *partition_writable(const struct partition *partition, size_t *count)
{
    *count = partition->held.vouched;
    return partition->held.oldest;
}

const struct position *partition_begin_write(struct partition *partition, size_t count,
                                             const struct marks *marks)
{
    struct partition *p = partition;
    INVARIANT(partition_has_news(p) && count <= p->held.vouched && (count || !p->held.count));
    const struct arrival *last = count ? holding_at(&p->held, count - 1) : NULL;
    p->write_is_open = true;
    p->audited = false;
    p->write_rewinds = p->state == REWINDING;
    p->writing = count;
    /* With the last record go the markers behind it, or retention could seem to take records. */
    int64_t next = last && count < p->held.count ? last->next->offset : p->fetched;
    struct anchor anchor = last ? arrival_anchor(last) : p->anchor;
    p->draft = p->write_rewinds
                   ? p->rewind
                   : (struct position){next, anchor, *marks, horizon_at(&p->horizon, next)};
    return &p->draft;
}

void partition_end_write(struct partition *partition, bool committed, uint64_t now)
{
    struct partition *p = partition;
    INVARIANT(p->write_is_open);
    p->write_is_open = false;
    if (committed) {
        holding_release(&p->held, p->writing);
        p->moved_at = p->draft.next != p->stored.next ? now : p->moved_at;
        p->stored = p->draft;
        p->tried = p->tried || p->writing;
        if (p->stored.next > p->stop.first)
            end_stop(p, now);
        if (p->write_rewinds)
            partition_halt(p, "its new position is stored");
    }
    p->writing = 0;
    face_fault(p, now);
}

void partition_refuse(struct partition *partition, const char *reason, uint64_t now)
{
    if (partition->held.count)
        stop_at(partition, stop_at_record(partition->held.oldest, reason), now);
}

void partition_surveyed(struct partition *partition, int64_t end, struct currency seen,
                        uint64_t now)
{
    partition->may_be_compacted = seen.tombstone_ms != TOMBSTONES_FOREVER;
    if (partition->context->deletes)
        horizon_surveyed(&partition->horizon, partition->stored.next, end, seen);
    partition->end = end;
    if (end >= 0 && end == partition->stored.next)
        partition->moved_at = now;
    else if (end >= 0)
        doubt(partition);
}

void partition_excuse(struct partition *partition, uint64_t now)
{
    partition->moved_at = now;
}

uint64_t partition_idle_ms(const struct partition *partition, uint64_t now)
{
    return partition->stop.reason || now < partition->moved_at ? 0 : now - partition->moved_at;
}

bool partition_is_starved(const struct partition *partition)
{
    return partition->state == READING && !partition->held.count &&
           partition->end > partition->fetched;
}

bool partition_is_caught_up(const struct partition *partition)
{
    const struct partition *p = partition;
    return p->state == READING && p->at_end && !p->held.count && p->look.state == LOOK_NONE &&
           !p->write_is_open && !partition_has_news(p);
}

bool partition_is_tried(const struct partition *partition)
{
    return partition->tried;
}

int64_t partition_lag(const struct partition *partition, int64_t fetched_end)
{
    const struct partition *p = partition;
    /* An open transaction's records have offsets, but cannot be read yet. */
    if (p->state == READING && p->at_end && (p->end <= p->fetched))
        return (int64_t)p->held.count;
    int64_t end = fetched_end > p->end ? fetched_end : p->end;
    int64_t next = p->stored.next >= 0 ? p->stored.next
                   : p->held.count     ? p->held.oldest->offset
                                       : 0;
    return end < 0 ? -1 : end > next ? end - next : 0;
}
