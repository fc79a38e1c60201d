#include "sim/request.h"

/* The pool's pause between attempts to connect. */
#define RECONNECT (300 * MS)

const char *const OPERATION_NAMES[] = {"open",   "acquire", "release", "locate",  "read",
                                       "find",   "claim",   "flush",   "vouch",   "settle",
                                       "review", "tend",    "purge",   "letters", "announce",
                                       "fire",   "backlog", "beat",    "leave"};
const char *const FAULT_NAMES[] = {"ok",     "away",   "busy",       "slow",   "bad row", "changed",
                                   "denied", "fenced", "unmigrated", "barred", "broken"};

enum store_fault draw_fault(void)
{
    return (enum store_fault)PICK(STORE_AWAY, STORE_AWAY, STORE_BUSY, STORE_SLOW, STORE_BAD_ROW,
                                  STORE_CHANGED, STORE_DENIED, STORE_FENCED, STORE_UNMIGRATED,
                                  STORE_BROKEN);
}

bool database_is_away_for(const struct sidecar *sidecar)
{
    return world_now() < model.database_down_until || world_now() < sidecar->database_cut_until;
}

static uint64_t latency(void)
{
    return once_in(model.delay_odds) ? draw(PICK(10 * MS, 100 * MS, 3 * SECOND))
                                     : draw_between(30, 900);
}

static void on_answered(void *data)
{
    static const enum error_class CLASSES[] = {
        [STORE_AWAY] = ERROR_CONNECTION, [STORE_BUSY] = ERROR_TRANSIENT,
        [STORE_SLOW] = ERROR_TRANSIENT,  [STORE_BAD_ROW] = ERROR_ROW,
        [STORE_CHANGED] = ERROR_FATAL,   [STORE_DENIED] = ERROR_FATAL,
        [STORE_FENCED] = ERROR_FATAL,    [STORE_UNMIGRATED] = ERROR_TRANSIENT,
        [STORE_BARRED] = ERROR_FATAL,    [STORE_BROKEN] = ERROR_FATAL};
    struct request *request = data;
    struct store_call *call = request->call;
    struct error error;
    if (request->fault) {
        error_set(&error, CLASSES[request->fault], "%s: %s", OPERATION_NAMES[request->operation],
                  FAULT_NAMES[request->fault]);
        trace("hears %s", error.message);
    }
    call->fault = request->fault;
    call->error = request->fault ? &error : NULL;
    call->took_us = world_now() - request->made_at;
    call->done(call);
}

static void answer(struct request *request, uint64_t delay)
{
    world_after(delay, &request->sidecar->actor, on_answered, request);
}

static void on_late_arrival(void *data)
{
    struct request *request = data;
    trace("the %s that %s gave up on takes effect", OPERATION_NAMES[request->operation],
          request->sidecar->actor.name);
    if (world_now() >= model.database_down_until)
        request->execute(request);
}

static void inject(struct request *request)
{
    request->fault = draw_fault();
    request->results = NULL;
    bool undone = request->claims && (request->fault == STORE_BAD_ROW ||
                                      request->fault == STORE_BUSY || request->fault == STORE_SLOW);
    uint64_t timing = undone ? 0 : draw(3);
    if (timing == 1) {
        trace("the %s of %s takes effect, and fails", OPERATION_NAMES[request->operation],
              request->sidecar->actor.name);
        request->execute(request);
    } else if (timing == 2) {
        world_after(draw(PICK(2 * MS, 100 * MS, 3 * SECOND)), NULL, on_late_arrival, request);
    }
}

static void on_arrival(void *data)
{
    struct request *request = data;
    const struct affliction *affliction =
        request->store ? &model.afflictions[request->store->table] : NULL;
    bool afflicted =
        affliction && world_now() < affliction->until &&
        (affliction->operation < 0 || affliction->operation == (int)request->operation);
    if (request->sidecar->actor.dead)
        request->results = NULL;
    if (database_is_away_for(request->sidecar)) {
        request->fault = STORE_AWAY;
        answer(request, RECONNECT);
        return;
    }
    if (afflicted && affliction->fault == STORE_OK) {
        world_after(affliction->until - world_now(), NULL, on_arrival, request);
        return;
    }
    if (afflicted)
        request->fault = affliction->fault;
    else if (once_in(model.fault_odds))
        inject(request);
    else
        request->fault = request->execute(request);
    /* Each lost connection costs the pool a new one. */
    answer(request, latency() + (request->fault == STORE_AWAY ? 50 * MS : 0));
}

struct request *request_send(enum operation operation, struct sidecar *sidecar,
                             struct sim_store *store, struct store_call *call, request_fn *execute)
{
    struct request *request = world_allocate(sizeof *request);
    *request = (struct request){.operation = operation,
                                .sidecar = sidecar,
                                .store = store,
                                .table = store ? &model.tables[store->table] : NULL,
                                .epoch = store ? store->epoch : 0,
                                .results = call,
                                .execute = execute,
                                .call = call,
                                .made_at = world_now()};
    if (!sidecar->actor.dead)
        world_after(latency(), NULL, on_arrival, request);
    return request;
}
