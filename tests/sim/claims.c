/* The simulated claims, which a crash of the database takes back unless they have been flushed. */
#include "sim/calls.h"

#include "sim/mishaps.h"

#include <inttypes.h>

int64_t claim_position(void)
{
    return model.has_standby ? 0 : model.written + 1;
}

static bool is_flushed(int64_t position)
{
    return position && model.flushed + 1 >= position;
}

static struct model_claim *describe(const struct request *request, int64_t id,
                                    const struct store_rows *rows, bool exactly_once)
{
    struct model_claim *made = world_allocate(sizeof *made);
    made->id = id;
    made->epoch = request->epoch;
    made->exactly_once = exactly_once;
    made->count = rows->count;
    for (size_t i = 0; i < rows->count; i++) {
        made->ids[i] = (short)rows->items[i].id;
        made->events[i] = (short)event_in(rows->items[i].event_id);
    }
    return made;
}

static enum store_fault insert(struct request *request, const struct model_claim *claim, bool hasty)
{
    struct model_table *table = request->table;
    if (!holds_lease(request))
        return STORE_FENCED;
    if (table->claim_count == MAX_CLAIMS)
        fail("claims pile up");
    if (hasty) {
        trace("%s claims rows from %d on hastily", request->sidecar->actor.name, claim->ids[0]);
        model_write_hastily();
        maybe_crash_soon();
    } else {
        model_write_durably();
    }
    table->claims[table->claim_count++] = claim;
    for (size_t i = 0; i < claim->count; i++)
        model.events[claim->events[i]].claimed = true;
    return STORE_OK;
}

static enum store_fault make_claim(struct request *request)
{
    struct store_claim *claim = (struct store_claim *)request->results;
    bool hasty = is_flushed(request->number);
    if (claim)
        claim->hasty = hasty;
    return insert(request, request->copy, hasty);
}

void sim_claim(struct store *store, struct store_claim *claim)
{
    struct request *request = send_to(store, CLAIM, &claim->call, make_claim);
    request->copy = describe(request, claim->id, claim->rows, claim->exactly_once);
    request->number = claim->position;
}

enum store_fault claim_in_read(struct request *request, struct store_read *read)
{
    if (!read->claim || !read->rows.count || read->rows.bytes > 32768 ||
        !is_flushed(claim_position()))
        return STORE_OK;
    read->claimed = true;
    return insert(request, describe(request, read->claim, &read->rows, read->exactly_once), true);
}

static enum store_fault flush_claims(struct request *request)
{
    if (!holds_lease(request))
        return STORE_FENCED;
    model_write_durably();
    return STORE_OK;
}

void sim_flush(struct store *store, struct store_call *call)
{
    send_to(store, FLUSH, call, flush_claims);
}
