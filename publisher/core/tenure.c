#include "publisher/core/tenure.h"

#include "publisher/core/chores/chore.h"
#include "publisher/core/dispatcher.h"
#include "publisher/core/intake.h"
#include "publisher/core/settler.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

#include <inttypes.h>

/* An ending tenure waits this long for what its chores have sent to a sink. */
#define CHORE_PATIENCE_MS 1000

enum phase { STARTING, PUBLISHING, ENDING, OVER };

static const struct state_rule PHASES[] = {
    [STARTING] = {"tenure starting", STATE_TO(PUBLISHING) | STATE_TO(ENDING)},
    [PUBLISHING] = {"tenure publishing", STATE_TO(ENDING)},
    [ENDING] = {"tenure ending", STATE_TO(OVER)},
    [OVER] = {"tenure over", 0},
};

static struct chore *(*const CHORES[])(struct context *context) = {
    chore_retention, chore_schedules, chore_dead_letters, chore_failures, chore_receipts};

struct tenure {
    struct crew crew;
    struct heritage *heritage;
    enum phase phase;
    uint64_t moved_at;
    struct takeover *takeover;
    struct settler *settler;
    /* These are made when publishing begins. */
    struct intake *intake;
    struct dispatcher *dispatcher;
    struct transaction *transaction; /* NULL for at-least-once delivery. */
    struct chore *chores[COUNT_OF(CHORES)];
    /* The counts at the chores' last briefing. */
    uint64_t briefed_surveys;
    uint64_t briefed_failures;
};

static void move(struct tenure *tenure, enum phase phase, const char *reason)
{
    const struct context *context = tenure->crew.context;
    tenure->phase = state_move(PHASES, tenure->phase, phase, context->log, context->name, reason);
    tenure->moved_at = context_now(context);
}

struct tenure *tenure_begin(struct crew crew, struct heritage *heritage)
{
    struct tenure *tenure = memory_zeroed(1, sizeof *tenure);
    tenure->crew = crew;
    tenure->crew.pipeline = pipeline_new(crew.context);
    tenure->heritage = heritage;
    tenure->settler = settler_new(&tenure->crew);
    tenure->takeover = takeover_begin(&tenure->crew, heritage);
    return tenure;
}

void tenure_free(struct tenure *tenure)
{
    INVARIANT(tenure->phase == OVER);
    for (size_t i = 0; i < COUNT_OF(CHORES); i++)
        free(tenure->chores[i]);
    if (tenure->transaction)
        transaction_free(tenure->transaction);
    if (tenure->intake) {
        dispatcher_free(tenure->dispatcher);
        intake_free(tenure->intake);
    }
    settler_free(tenure->settler);
    takeover_free(tenure->takeover);
    pipeline_free(tenure->crew.pipeline);
    free(tenure);
}

static void begin_publishing(struct tenure *tenure)
{
    struct crew *crew = &tenure->crew;
    struct context *context = crew->context;
    struct heritage *heritage = tenure->heritage;
    const struct inventory *inventory = takeover_inventory(tenure->takeover);
    if (heritage->exactly_once)
        tenure->transaction =
            transaction_new(crew, &heritage->budget, heritage->sidecar, inventory->epoch);
    bool upgrades = !heritage->exactly_once && context->settings->delivery == DELIVERY_AUTO &&
                    context->sink->abilities.transactions;
    tenure->dispatcher = dispatcher_new(crew, tenure->transaction, upgrades);
    tenure->intake = intake_new(
        crew, (struct intake_setup){inventory->has_floor, heritage->exactly_once, inventory->deaths,
                                    inventory->suspect_through, inventory->last_settled});
    for (size_t i = 0; i < COUNT_OF(CHORES); i++)
        tenure->chores[i] = CHORES[i](context);
    move(tenure, PUBLISHING, "the takeover is complete");
    bool is_retry = heritage->has_published && health_failure(crew->health);
    heritage->has_published = true;
    log_write(context->log, is_retry ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO, context->name,
              "publishing %s, in epoch %" PRId64,
              heritage->exactly_once ? "exactly once" : "at least once", inventory->epoch);
    topics_doubt(crew->topics);
    commons_beat_soon(context->commons);
}

static void advance_chores(struct tenure *tenure)
{
    uint64_t surveys = intake_surveys(tenure->intake);
    uint64_t failures = settler_failures(tenure->settler);
    const struct inventory *inventory = takeover_inventory(tenure->takeover);
    struct briefing briefing = {.survey = intake_survey(tenure->intake),
                                .fresh = surveys != tenure->briefed_surveys,
                                .new_failures = failures != tenure->briefed_failures,
                                .caught_up = intake_is_caught_up(tenure->intake),
                                .has_receipts = inventory->has_receipts,
                                .audited_writes = inventory->audited_writes};
    tenure->briefed_surveys = surveys;
    tenure->briefed_failures = failures;
    for (size_t i = 0; i < COUNT_OF(CHORES); i++) {
        struct chore *chore = tenure->chores[i];
        if (!chore)
            continue;
        chore->advance(chore, &briefing);
        if (chore->wants_read) {
            chore->wants_read = false;
            pace_wake(intake_pace(tenure->intake));
            context_wake(tenure->crew.context);
        }
    }
}

/* Returns whether the outbox waits for its turn at the window. */
static bool advance_stages(struct tenure *tenure, enum pace_bell bell, bool stopping)
{
    struct intake *intake = tenure->intake;
    if (stopping)
        intake_flush(intake);
    dispatcher_advance(tenure->dispatcher);
    if (tenure->transaction)
        transaction_advance(tenure->transaction, intake_is_caught_up(intake) ||
                                                     context_is_shut_out(tenure->crew.context));
    intake_follow(intake);
    return pipeline_flow(tenure->crew.pipeline) == FLOW_FORWARD && !intake_is_reading(intake) &&
           dispatcher_takes_rows(tenure->dispatcher,
                                 takeover_inventory(tenure->takeover)->fixed_topic) &&
           intake_advance(intake, bell,
                          tenure->transaction ? transaction_room(tenure->transaction) : SIZE_MAX);
}

static bool parts_are_idle(const struct tenure *tenure)
{
    for (size_t i = 0; i < COUNT_OF(CHORES); i++)
        if (tenure->chores[i] && tenure->chores[i]->busy)
            return false;
    return takeover_is_idle(tenure->takeover) && pipeline_is_drained(tenure->crew.pipeline) &&
           (!tenure->intake ||
            (intake_is_idle(tenure->intake) && dispatcher_is_idle(tenure->dispatcher)));
}

static enum sink_mode sink_mode(const struct tenure *tenure)
{
    struct sink *sink = tenure->crew.context->sink;
    return sink->abilities.transactions ? sink->type->mode(sink) : SINK_PLAIN;
}

static void leave_transactions(struct tenure *tenure)
{
    struct sink *sink = tenure->crew.context->sink;
    if (sink_mode(tenure) == SINK_TRANSACTIONAL || sink_mode(tenure) == SINK_LOST)
        sink->type->leave(sink);
}

static void abort_chores(struct tenure *tenure)
{
    for (size_t i = 0; i < COUNT_OF(CHORES); i++)
        if (tenure->chores[i] && tenure->chores[i]->abort)
            tenure->chores[i]->abort(tenure->chores[i]);
}

static void advance_ending(struct tenure *tenure)
{
    if (context_is_due(tenure->crew.context, tenure->moved_at + CHORE_PATIENCE_MS))
        abort_chores(tenure);
    if (tenure->transaction && !transaction_is_closed(tenure->transaction))
        return;
    leave_transactions(tenure);
    if (tenure->dispatcher && dispatcher_wants_exactly_once(tenure->dispatcher))
        tenure->heritage->exactly_once = true;
    if (sink_mode(tenure) == SINK_PLAIN && parts_are_idle(tenure))
        move(tenure, OVER, "nothing is open");
}

void tenure_advance(struct tenure *tenure, enum pace_bell bell, bool stopping)
{
    struct crew *crew = &tenure->crew;
    if (tenure->phase == STARTING && takeover_advance(tenure->takeover))
        begin_publishing(tenure);
    context_queue(crew->context, tenure->intake && advance_stages(tenure, bell, stopping));
    /* A crash that takes a settling back sends its rows again, which only exactly-once minds. */
    settler_advance(tenure->settler, tenure->transaction || !tenure->intake,
                    tenure->intake && intake_is_caught_up(tenure->intake));
    if (tenure->phase != ENDING && pipeline_flow(crew->pipeline) == FLOW_ENDING)
        move(tenure, ENDING, "its pipeline is ending");
    if (tenure->phase == PUBLISHING && !stopping)
        advance_chores(tenure);
    if (tenure->phase == ENDING)
        advance_ending(tenure);
}

void tenure_end(struct tenure *tenure, const char *reason)
{
    pipeline_end(tenure->crew.pipeline, reason);
}

void tenure_abort(struct tenure *tenure)
{
    struct context *context = tenure->crew.context;
    INVARIANT(pipeline_flow(tenure->crew.pipeline) == FLOW_ENDING);
    if (sink_mode(tenure) != SINK_PLAIN)
        leave_transactions(tenure);
    else if (pipeline_find(tenure->crew.pipeline, BATCH_SENT))
        context->sink->type->abort(context->sink);
    abort_chores(tenure);
}

struct tenure_view tenure_view(const struct tenure *tenure)
{
    const struct inventory *inventory = takeover_inventory(tenure->takeover);
    struct intake *intake = tenure->intake;
    struct tenure_view view = {.ending = pipeline_flow(tenure->crew.pipeline) == FLOW_ENDING,
                               .over = tenure->phase == OVER,
                               .epoch = inventory->epoch,
                               .table = inventory->table,
                               .has_batches = pipeline_count(tenure->crew.pipeline) > 0};
    view.publishing = tenure->phase == PUBLISHING && !view.ending;
    if (!view.publishing)
        return view;
    bool settled = !view.has_batches && pipeline_flow(tenure->crew.pipeline) == FLOW_FORWARD;
    view.pace = intake_pace(intake);
    view.surveys = intake_surveys(intake);
    view.survey = view.surveys ? intake_survey(intake) : NULL;
    view.flushed = settled && intake_is_flushed(intake);
    view.empty = settled && intake_is_caught_up(intake) && !intake_survey(intake)->has_failures &&
                 settler_failures(tenure->settler) == 0 &&
                 topics_skipped(tenure->crew.topics)->count == 0;
    return view;
}

unsigned tenure_table(const struct tenure *tenure)
{
    return takeover_inventory(tenure->takeover)->table;
}

bool tenure_is_moving(const struct tenure *tenure, int64_t through)
{
    const struct batch *oldest = pipeline_first(tenure->crew.pipeline);
    if (oldest && oldest->rows.items[0].id <= through)
        return true;
    return tenure->intake &&
           (intake_is_reading(tenure->intake) || context_is_in_line(tenure->crew.context)) &&
           intake_through(tenure->intake) < through;
}

const char *tenure_awaited(struct tenure *tenure, uint64_t *stuck_since)
{
    static const char *const AWAITED[] = {
        [BATCH_CLAIMING] = "a claim",
        [BATCH_ENCODING] = "their encoding",
        [BATCH_READY] = "the sink to take them",
        [BATCH_SENT] = "the sink to acknowledge them",
        [BATCH_ACKNOWLEDGED] = "the sink to commit them",
        [BATCH_FINISHED] = "their settling",
        [BATCH_SETTLING] = "their settling",
        [BATCH_STRANDED] = "a new epoch",
    };
    const struct batch *oldest = pipeline_first(tenure->crew.pipeline);
    struct sink *sink = tenure->crew.context->sink;
    *stuck_since = pipeline_stuck_since(tenure->crew.pipeline);
    if (oldest)
        return AWAITED[oldest->stage];
    if (tenure->phase == STARTING)
        return takeover_awaited(tenure->takeover);
    if (tenure->phase != PUBLISHING)
        return "a new epoch";
    if (intake_is_reading(tenure->intake))
        return "a read";
    /* Without reads nobody knows whether rows are waiting. */
    const char *topic = takeover_inventory(tenure->takeover)->fixed_topic;
    enum topic_state state = topic ? sink->type->topic(sink, topic, NULL) : TOPIC_READY;
    if (state == TOPIC_BLOCKED)
        return NULL; /* The sink has reported it. */
    if (state == TOPIC_UNKNOWN || !sink->type->status(sink).ready)
        return "the sink to be ready";
    bool idle = intake_is_caught_up(tenure->intake) || intake_survey(tenure->intake)->paused;
    return idle ? NULL : "the next read";
}
