#include "publisher/core/intake.h"

#include "publisher/core/claim.h"
#include "publisher/core/cursor.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

#define LONGEST_READ_MS 600000
#define BYPASS_BYTES 262144
/* After a read with more rows than this, the next is unlikely to be able to claim its own. */
#define FEW_ROWS 32

enum task { RESTING, READING, HUNTING, SCOUTING, OVERTAKING };

static const struct state_rule TASKS[] = {
    [RESTING] = {"resting",
                 STATE_TO(READING) | STATE_TO(HUNTING) | STATE_TO(SCOUTING) | STATE_TO(OVERTAKING)},
    [READING] = {"reading", STATE_TO(RESTING)},
    [HUNTING] = {"looking for unreadable rows", STATE_TO(RESTING)},
    [SCOUTING] = {"looking for the newest rows", STATE_TO(RESTING)},
    [OVERTAKING] = {"reading the newest rows", STATE_TO(RESTING)},
};

enum flush { FLUSH_OFF, FLUSH_ASKED, FLUSH_BEGUN, FLUSH_DONE };

struct intake {
    struct crew *crew;
    struct claimer *claimer;
    enum task task;
    struct cursor *cursor;
    struct pace pace;
    struct sizer sizer;
    struct store_read read;
    struct store_find find;
    uint64_t timeout_ms; /* It grows while reads time out. */
    uint64_t surveys;
    bool caught_up;
    bool trickles; /* The last read found few rows. */
    enum flush flush;
    int64_t through;
    char sqlstate[6]; /* Of the read that began the hunt. */
};

/* Without a reason it is the normal path, which is too busy to log. */
static void set_task(struct intake *intake, enum task task, const char *reason)
{
    const struct context *context = intake->crew->context;
    intake->task = state_move(TASKS, intake->task, task, reason ? context->log : NULL,
                              context->name, reason ? reason : "as usual");
}

struct intake *intake_new(struct crew *crew, struct intake_setup setup)
{
    const struct context *context = crew->context;
    struct intake *intake = memory_zeroed(1, sizeof *intake);
    *intake = (struct intake){.crew = crew,
                              .claimer = claimer_new(crew, setup.exactly_once),
                              .cursor = cursor_new(crew, setup.has_floor, setup.last_settled),
                              .pace = {.ringing = &context->commons->ringing,
                                       .rota = &context->rota,
                                       .poll_ms = context->settings->poll_interval_ms,
                                       .quick_poll_ms = context->settings->quick_poll_interval_ms,
                                       .due = true},
                              .through = INT64_MIN};
    sizer_init(&intake->sizer, context->commons->batch_size);
    sizer_suspect(&intake->sizer, setup.deaths, setup.suspect_through);
    return intake;
}

void intake_free(struct intake *intake)
{
    INVARIANT(intake_is_idle(intake));
    cursor_free(intake->cursor);
    claimer_free(intake->claimer);
    free(intake);
}

/* Starts every callback. False if the answer is no longer wanted. */
static bool take_answer(struct intake *intake)
{
    set_task(intake, RESTING, NULL);
    context_wake(intake->crew->context);
    return pipeline_flow(intake->crew->pipeline) == FLOW_FORWARD;
}

static void find(struct intake *intake, enum store_quest quest, struct store_choice choice,
                 void (*done)(struct store_call *call))
{
    struct store *store = intake->crew->context->store;
    intake->find = (struct store_find){.call = {.done = done, .owner = intake},
                                       .quest = quest,
                                       .choice = choice,
                                       .timeout_ms = intake->timeout_ms};
    store->type->find(store, &intake->find);
}

static void on_hunted(struct store_call *call)
{
    struct intake *intake = call->owner;
    struct crew *crew = intake->crew;
    bool wanted = take_answer(intake);
    struct flaw flaw;
    flaw_set(&flaw, "unreadable", "PostgreSQL cannot read its values (SQLSTATE %s)",
             intake->sqlstate);
    if (wanted && call->fault) {
        sizer_failed(&intake->sizer, intake->find.choice.size.rows);
        health_store_failed(crew->health, call);
    } else if (wanted && intake->find.found.count) {
        pipeline_add_culprits(crew->pipeline, &intake->find.found, &flaw);
        bypass_troubled(crew->bypass, crew->context->stats.published, context_now(crew->context));
    } else if (wanted) {
        char what[100];
        snprintf(what, sizeof what, "reads fail (SQLSTATE %s), and no single row is to blame",
                 intake->sqlstate);
        sizer_failed(&intake->sizer, intake->find.choice.size.rows);
        health_stumbled(crew->health, what);
    }
    ranges_free(&intake->find.found);
}

static void fail_read(struct intake *intake, const struct store_call *call)
{
    struct crew *crew = intake->crew;
    pace_wake(&intake->pace);
    intake->caught_up = false;
    cursor_doubt(intake->cursor);
    if (call->fault == STORE_BAD_ROW) {
        memcpy(intake->sqlstate, call->error->sqlstate, sizeof intake->sqlstate);
        set_task(intake, HUNTING, "a row has made the read fail");
        find(intake, STORE_FIND_UNREADABLE, intake->read.choice, on_hunted);
    } else if (call->fault == STORE_CHANGED && intake->surveys) {
        /* If a column has changed and that is all, the next tenure mends it. */
        health_stumbled(crew->health, call->error->message);
        pipeline_end(crew->pipeline, "the table has changed under a read");
    } else if (!error_passes(call->error) || claim_is_in_doubt(&intake->read)) {
        crew_give_up(crew, call, "a read has failed");
    } else {
        if (call->fault == STORE_SLOW) {
            uint64_t longer = call->took_us / 1000 * 5 / 2;
            sizer_failed(&intake->sizer, intake->read.choice.size.rows);
            /* A read that was cancelled by hand says nothing about the time that it needs. */
            if (longer > HEALTH_STALL_MS)
                intake->timeout_ms = longer < LONGEST_READ_MS ? longer : LONGEST_READ_MS;
        }
        health_store_failed(crew->health, call);
    }
}

/* False if the tenure cannot go on. */
static bool check_read(struct intake *intake)
{
    struct crew *crew = intake->crew;
    const struct store_read *read = &intake->read;
    if (!read->survey.held || read->survey.changed) {
        const char *reason =
            read->survey.held ? "the table has changed" : "the lease has been lost";
        health_stumbled(crew->health, reason);
        pipeline_end(crew->pipeline, reason);
        return false;
    }
    intake->surveys++;
    for (size_t i = 1; i < read->rows.count; i++) {
        if (read->rows.items[i].id > read->rows.items[i - 1].id)
            continue;
        struct error error;
        error_set(&error, ERROR_FATAL,
                  "two pending rows have the same id, so neither can be settled alone");
        health_failed(crew->health, &error);
        pipeline_end(crew->pipeline, error.message);
        return false;
    }
    return true;
}

static void take_rows(struct intake *intake)
{
    const struct store_rows *rows = &intake->read.rows;
    struct read_size size = intake->read.choice.size;
    bool full = rows->count >= size.rows || rows->bytes >= size.bytes;
    int64_t through = INT64_MIN;
    bool usable = sizer_read(&intake->sizer, size, rows->count, rows->memory, rows->largest) &&
                  cursor_pass(intake->cursor, rows, full, &through);
    bool more = !usable || through != INT64_MAX;
    pace_read_ended(&intake->pace, rows->count, more, intake->read.call.took_us);
    intake->caught_up = !more && !cursor_will_restart(intake->cursor);
    intake->trickles = rows->count <= FEW_ROWS;
    if (intake->caught_up && intake->flush == FLUSH_BEGUN)
        intake->flush = FLUSH_DONE;
    if (!usable)
        return;
    enum batch_kind kind = intake->sizer.careful_rows ? BATCH_SUSPECT : BATCH_ORDINARY;
    intake->through = through;
    sizer_passed(&intake->sizer, through, intake->read.choice.skipped_topics->count > 0);
    if (rows->count) {
        claimer_take(intake->claimer, &intake->read, kind);
    } else if (!more && pipeline_count(intake->crew->pipeline) == 0) {
        health_progressed(intake->crew->health);
        bypass_caught_up(intake->crew->bypass);
    }
}

static void end_read(struct intake *intake)
{
    struct context *context = intake->crew->context;
    context_charge(context, intake->read.choice.size.bytes, 0);
    if (!intake->read.call.fault)
        claimer_decline(intake->claimer, &intake->read);
    context->store->type->drop(context->store, &intake->read.rows);
    free(intake->read.rows.items);
    intake->read.rows = (struct store_rows){0};
}

static void on_read(struct store_call *call)
{
    struct intake *intake = call->owner;
    bool wanted = take_answer(intake);
    if (wanted && call->fault) {
        fail_read(intake, call);
    } else if (call->fault && claim_is_in_doubt(&intake->read)) {
        crew_give_up(intake->crew, call, "a read has failed");
    } else if (wanted && check_read(intake)) {
        /* Only a thorough survey tells what the failures need. */
        if (!intake->read.thorough && intake->read.survey.has_failures)
            pace_wake(&intake->pace);
        sizer_timed(&intake->sizer, call->took_us);
        if (call->took_us / 1000 < intake->timeout_ms / 16)
            intake->timeout_ms = 0;
        if (cursor_surveyed(intake->cursor, &intake->read)) {
            take_rows(intake);
        } else {
            intake->caught_up = false;
            pace_read_ended(&intake->pace, 0, false, call->took_us);
            if (intake->read.survey.paused && pipeline_count(intake->crew->pipeline) == 0)
                health_progressed(intake->crew->health);
        }
        cursor_answered(intake->cursor, &intake->read);
    }
    end_read(intake);
}

static void send_read(struct intake *intake)
{
    struct context *context = intake->crew->context;
    intake->read.choice.skipped_topics = topics_skipped(intake->crew->topics);
    context_charge(context, 0, intake->read.choice.size.bytes);
    context->store->type->read(context->store, &intake->read);
}

/* The ids hold every earlier pending row of their keys, so any prefix of them keeps the order. The
 * scan learns nothing from this read, and comes to these ids in its own time. */
static void on_newest_read(struct store_call *call)
{
    struct intake *intake = call->owner;
    bool usable = take_answer(intake) && !call->fault && check_read(intake);
    if (usable)
        cursor_surveyed(intake->cursor, &intake->read);
    if (usable && !intake->read.survey.paused && intake->read.rows.count)
        claimer_take(intake->claimer, &intake->read, BATCH_OVERTAKER);
    else
        bypass_close(intake->crew->bypass, context_now(intake->crew->context));
    ranges_free(&intake->find.found);
    end_read(intake);
}

static void on_scouted(struct store_call *call)
{
    struct intake *intake = call->owner;
    struct crew *crew = intake->crew;
    if (!take_answer(intake) || call->fault || intake->find.found.count == 0) {
        bypass_close(crew->bypass, context_now(crew->context));
        ranges_free(&intake->find.found);
        return;
    }
    intake->read = (struct store_read){
        .call = {.done = on_newest_read, .owner = intake},
        .thorough = true,
        .choice = {.ids = &intake->find.found,
                   .size = {.rows = crew->context->commons->batch_size, .bytes = BYPASS_BYTES}}};
    set_task(intake, OVERTAKING, "they may go");
    send_read(intake);
}

static bool try_bypass(struct intake *intake, uint64_t now)
{
    static struct range everything = {INT64_MIN, INT64_MAX};
    static const struct ranges ALL = {&everything, 1};
    struct crew *crew = intake->crew;
    if (pipeline_count(crew->pipeline) || intake->sizer.careful_rows)
        return false;
    size_t rows = bypass_next(crew->bypass, now);
    if (rows == 0)
        return false;
    intake->caught_up = false;
    pace_wake(&intake->pace);
    set_task(intake, SCOUTING, "bad rows hold the scan up");
    find(intake, STORE_FIND_NEWEST,
         (struct store_choice){&ALL, topics_skipped(crew->topics), {.rows = rows}}, on_scouted);
    return true;
}

void intake_follow(struct intake *intake)
{
    struct pipeline *pipeline = intake->crew->pipeline;
    if (pipeline_flow(pipeline) == FLOW_FORWARD) {
        if (intake->caught_up && pipeline_count(pipeline) == 0)
            topics_caught_up(intake->crew->topics);
        return;
    }
    intake->caught_up = false;
    cursor_doubt(intake->cursor);
    if (intake->flush == FLUSH_DONE)
        intake->flush = FLUSH_ASKED;
    pace_wake(&intake->pace);
    if (pipeline_flow(pipeline) == FLOW_REWINDING && pipeline_count(pipeline) == 0 &&
        intake->task == RESTING)
        pipeline_resume(pipeline);
}

bool intake_advance(struct intake *intake, enum pace_bell bell, size_t room)
{
    struct crew *crew = intake->crew;
    struct context *context = crew->context;
    const struct batch *oldest = pipeline_first(crew->pipeline);
    if (intake->task != RESTING || intake->flush == FLUSH_DONE ||
        pipeline_flow(crew->pipeline) != FLOW_FORWARD ||
        (oldest && oldest->kind != BATCH_ORDINARY) || !health_may_retry(crew->health))
        return false;
    uint64_t now = context_now(context);
    if (cursor_is_stale(intake->cursor)) {
        intake->caught_up = false;
        sizer_restarted(&intake->sizer);
    } else if (!context_is_due(context, pace_next_read(&intake->pace, bell))) {
        return false;
    }
    if (room == 0 || try_bypass(intake, now))
        return false;

    struct window *window = &context->commons->window;
    bool idle = intake->caught_up && !oldest && pace_is_idle(&intake->pace);
    intake->sizer.most_bytes = room;
    /* Transactions and compression need the memory for themselves. */
    intake->sizer.may_widen =
        room == SIZE_MAX && !context->settings->compression && context_is_alone(context);
    intake->sizer.record_size = claimer_record_size(intake->claimer);
    struct read_size size = sizer_next(&intake->sizer, window, pipeline_count(crew->pipeline),
                                       context_has_turn(context) && !idle, now);
    if (size.in_line && !oldest)
        context_wake_at(context, window->shared_at + SIZER_STUCK_MS);
    if (size.rows == 0)
        return size.in_line;
    intake->read = (struct store_read){.call = {.done = on_read, .owner = intake, .idle = idle},
                                       .choice.size = size,
                                       .timeout_ms = intake->timeout_ms};
    cursor_aim(intake->cursor, &intake->read, intake->caught_up);
    /* A tenure's first claims are durable, so that a row which takes the database's machine down
     * with the process is still found to be the cause. */
    if (intake->caught_up && !intake->sizer.careful_rows)
        claimer_allow_haste(intake->claimer, &intake->read,
                            intake->trickles && pace_expects_rows(&intake->pace));
    if (intake->flush == FLUSH_ASKED)
        intake->flush = FLUSH_BEGUN;
    pace_read_began(&intake->pace, now);
    set_task(intake, READING, NULL);
    send_read(intake);
    return false;
}

void intake_flush(struct intake *intake)
{
    if (intake->flush != FLUSH_OFF)
        return;
    intake->flush = FLUSH_ASKED;
    pace_wake(&intake->pace);
}

bool intake_is_idle(const struct intake *intake)
{
    return intake->task == RESTING && cursor_is_idle(intake->cursor) &&
           claimer_is_idle(intake->claimer);
}

bool intake_is_reading(const struct intake *intake)
{
    return intake->task != RESTING;
}

struct pace *intake_pace(struct intake *intake)
{
    return &intake->pace;
}

bool intake_is_caught_up(const struct intake *intake)
{
    return intake->caught_up;
}

bool intake_is_flushed(const struct intake *intake)
{
    return intake->flush == FLUSH_DONE;
}

int64_t intake_through(const struct intake *intake)
{
    return intake->through;
}

uint64_t intake_surveys(const struct intake *intake)
{
    return intake->surveys;
}

const struct store_survey *intake_survey(const struct intake *intake)
{
    return cursor_survey(intake->cursor);
}
