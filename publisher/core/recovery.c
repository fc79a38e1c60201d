#include "publisher/core/recovery.h"

#include "publisher/core/marker.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

enum state { BEGUN, LOCATING, SEARCHING, DONE };

static const struct state_rule STATES[] = {
    [BEGUN] = {"recovery begun", STATE_TO(LOCATING) | STATE_TO(DONE)},
    [LOCATING] = {"looking up the claims' topics", STATE_TO(SEARCHING) | STATE_TO(DONE)},
    [SEARCHING] = {"searching a topic", STATE_TO(SEARCHING) | STATE_TO(DONE)},
    [DONE] = {"recovery done", 0},
};

/* A row on a topic that has no marker. */
struct doubt {
    struct store_row *row;
    char *topic;
    int64_t ordering_key;
    uint64_t age_ms;
};

struct recovery {
    struct crew *crew;
    enum state state;
    struct store_old_claim *claims;
    size_t claim_count;
    struct pairs markers;
    struct store_locate locate;
    struct doubt *doubts; /* By topic, then by key, then newest first. */
    size_t doubt_count;
    size_t searched; /* The doubts before this one have been resolved. */
    struct sink_search search;
};

static void move(struct recovery *recovery, enum state state, const char *reason)
{
    const struct context *context = recovery->crew->context;
    recovery->state =
        state_move(STATES, recovery->state, state, context->log, context->name, reason);
    context_wake(context);
}

static void finish(struct recovery *recovery)
{
    struct pipeline *pipeline = recovery->crew->pipeline;
    bool ending = pipeline_flow(pipeline) == FLOW_ENDING;
    for (size_t i = 0; i < recovery->claim_count; i++) {
        const struct store_old_claim *claim = &recovery->claims[i];
        if (ending)
            free(claim->rows.items);
        else
            pipeline_add(pipeline, BATCH_RECOVERED, claim->id, claim->rows);
    }
    move(recovery, DONE, ending ? "the tenure is ending" : "every claim's fate is known");
}

static void search_next(struct recovery *recovery);

static void on_searched(struct sink_call *call, const struct error *error)
{
    struct recovery *recovery = call->owner;
    struct crew *crew = recovery->crew;
    const struct sink_search *search = &recovery->search;
    struct doubt *doubts = recovery->doubts + recovery->searched;
    size_t found = 0;
    for (size_t i = 0; i < search->count && !error; i++) {
        /* Compaction may have removed it in favour of a later event, which a resend would undo. */
        bool superseded = search->compacted && i > 0 && doubts[i].ordering_key &&
                          doubts[i].ordering_key == doubts[i - 1].ordering_key &&
                          doubts[i - 1].row->delivered;
        doubts[i].row->delivered = search->events[i].found || superseded;
        found += doubts[i].row->delivered;
    }
    if (!error) {
        log_write(crew->context->log, LOG_LEVEL_INFO, crew->context->name,
                  "topic %s has no marker, so it was searched: %zu of %zu claimed rows are on it",
                  search->topic, found, search->count);
    } else if (pipeline_flow(crew->pipeline) != FLOW_ENDING) {
        health_failed(crew->health, error);
        pipeline_end(crew->pipeline, "a topic could not be searched");
    }
    recovery->searched += search->count;
    free(search->events);
    search_next(recovery);
}

static void search_next(struct recovery *recovery)
{
    struct sink *sink = recovery->crew->context->sink;
    if (recovery->searched == recovery->doubt_count ||
        pipeline_flow(recovery->crew->pipeline) == FLOW_ENDING) {
        finish(recovery);
        return;
    }
    const struct doubt *doubt = &recovery->doubts[recovery->searched];
    struct sink_search *search = &recovery->search;
    *search = (struct sink_search){.call = {on_searched, recovery}, .topic = doubt->topic};
    for (; doubt < recovery->doubts + recovery->doubt_count &&
           strcmp(doubt->topic, search->topic) == 0;
         doubt++) {
        memcpy(APPEND(search->events, search->count)->id, doubt->row->event_id, UUID_SIZE);
        search->age_ms = doubt->age_ms > search->age_ms ? doubt->age_ms : search->age_ms;
    }
    move(recovery, SEARCHING, "it has no marker");
    sink->type->search(sink, search);
}

static int compare_doubts(const void *left, const void *right)
{
    const struct doubt *a = left;
    const struct doubt *b = right;
    int order = strcmp(a->topic, b->topic);
    if (order == 0)
        order = (a->ordering_key > b->ordering_key) - (a->ordering_key < b->ordering_key);
    return order ? order : (a->row->id < b->row->id) - (a->row->id > b->row->id);
}

static int compare_place(const void *id, const void *place)
{
    int64_t a = *(const int64_t *)id;
    int64_t b = ((const struct store_place *)place)->id;
    return (a > b) - (a < b);
}

static void collect_doubts(struct recovery *recovery, struct store_old_claim *claim)
{
    const struct store_locate *locate = &recovery->locate;
    for (size_t i = 0; i < claim->rows.count && locate->place_count; i++) {
        struct store_row *row = &claim->rows.items[i];
        const struct store_place *place = bsearch(&row->id, locate->places, locate->place_count,
                                                  sizeof *locate->places, compare_place);
        if (!row->delivered && place && record_topic_is_legal(slice_of(place->topic)) &&
            !pairs_get(&recovery->markers, place->topic))
            *APPEND(recovery->doubts, recovery->doubt_count) =
                (struct doubt){row, memory_text(place->topic), place->ordering_key, claim->age_ms};
    }
}

static void on_located(struct store_call *call)
{
    struct recovery *recovery = call->owner;
    if (call->fault)
        crew_give_up(recovery->crew, call, "the claims' topics could not be looked up");
    for (size_t i = 0; i < recovery->claim_count && !call->fault; i++)
        collect_doubts(recovery, &recovery->claims[i]);
    if (recovery->doubt_count)
        qsort(recovery->doubts, recovery->doubt_count, sizeof *recovery->doubts, compare_doubts);
    search_next(recovery);
}

struct recovery *recovery_begin(struct crew *crew, struct store_old_claim *claims, size_t count,
                                const struct pairs *markers)
{
    struct recovery *recovery = memory_zeroed(1, sizeof *recovery);
    *recovery = (struct recovery){.crew = crew,
                                  .claims = claims,
                                  .claim_count = count,
                                  .locate.call = {.done = on_located, .owner = recovery}};
    pairs_add_all(&recovery->markers, markers);
    for (size_t i = 0; i < count; i++) {
        bool committed = markers_name(markers, claims[i].id);
        for (size_t row = 0; row < claims[i].rows.count; row++) {
            claims[i].rows.items[row].delivered = committed;
            if (!committed)
                *APPEND(recovery->locate.ids, recovery->locate.id_count) =
                    claims[i].rows.items[row].id;
        }
    }
    if (recovery->locate.id_count == 0) {
        finish(recovery);
    } else {
        move(recovery, LOCATING, "no marker names them");
        crew->context->store->type->locate(crew->context->store, &recovery->locate);
    }
    return recovery;
}

bool recovery_is_done(const struct recovery *recovery)
{
    return recovery->state == DONE;
}

void recovery_free(struct recovery *recovery)
{
    INVARIANT(recovery_is_done(recovery));
    for (size_t i = 0; i < recovery->doubt_count; i++)
        free(recovery->doubts[i].topic);
    free(recovery->doubts);
    free(recovery->locate.ids);
    pairs_free(&recovery->markers);
    free(recovery->claims);
    free(recovery);
}
