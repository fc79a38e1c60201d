/* The simulated leases. */
#include "sim/calls.h"

#include <inttypes.h>

#define ROSTER_LIFE (10 * SECOND)

static enum store_fault open_table(struct request *request)
{
    struct store_open *open = (struct store_open *)request->results;
    int table = request->store->table;
    if (!open)
        return STORE_OK;
    request->store->shape = model.shapes[table];
    open->table = (unsigned)table + 1;
    open->has_receipts = request->store->has_receipts = request->table->has_receipts;
    open->has_floor = model.has_floor;
    open->fixed_topic = model.settings[table].topic;
    return STORE_OK;
}

void sim_open(struct store *store, struct store_open *open)
{
    send_to(store, OPEN, &open->call, open_table);
}

static bool is_vacant(const struct model_table *table, const struct sidecar *me)
{
    return !table->owner || table->owner == me || table->owner->actor.dead ||
           table->expires_at < world_now();
}

static void drop_plain_claims(struct model_table *table)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->claim_count; i++)
        if (table->claims[i]->exactly_once)
            table->claims[kept++] = table->claims[i];
    table->claim_count = kept;
}

/* Counts the owners in a row that died with the same rows claimed. Returns the culprit, or 0. */
static int64_t count_deaths(struct model_table *table, const struct sidecar *me)
{
    int64_t first = INT64_MAX;
    int64_t last = 0;
    for (size_t i = 0; i < table->claim_count; i++) {
        const struct model_claim *claim = table->claims[i];
        if (claim->epoch != table->epoch || claim->survived)
            continue;
        first = claim->ids[0] < first ? claim->ids[0] : first;
        last = claim->ids[claim->count - 1] > last ? claim->ids[claim->count - 1] : last;
    }
    if (table->owner != me) {
        table->deaths = !table->owner || !last            ? 0
                        : first <= table->suspect_through ? table->deaths + 1
                                                          : 1;
        table->suspect_through = last;
    }
    if (table->deaths < 4 || first != last)
        return 0;
    table->deaths = 0;
    return first;
}

static void list_claims(const struct model_table *table, struct store_acquire *acquire)
{
    for (size_t i = 0; i < table->claim_count; i++) {
        const struct model_claim *claim = table->claims[i];
        struct store_rows rows = {memory_zeroed(claim->count, sizeof *rows.items), claim->count};
        for (size_t row = 0; row < claim->count; row++)
            rows.items[row] = row_for(claim->ids[row], claim->events[row]);
        *APPEND(acquire->claims, acquire->claim_count) =
            (struct store_old_claim){claim->id, 0, rows};
    }
}

static enum store_fault acquire_lease(struct request *request)
{
    struct store_acquire *acquire = (struct store_acquire *)request->results;
    struct model_table *table = request->table;
    int number = request->store->table;
    if (!is_vacant(table, request->sidecar))
        return STORE_OK;
    if (request->number && request->number == table->epoch)
        fail("a sidecar has taken one of its own kind for a copy of the database");
    model_write_durably();
    /* The last owner's sessions are ended, and its doorbell with them. */
    if (table->owner && table->owner != request->sidecar && !table->owner->actor.dead)
        sidecar_deafen(table->owner, 100 * MS);
    int64_t culprit = count_deaths(table, request->sidecar);
    table->troubled = table->troubled && table->owner == request->sidecar;
    table->owner = request->sidecar;
    table->unproved_since = table->unproved_since ? table->unproved_since : world_now();
    table->incarnation = ++table->epoch;
    table->expires_at = world_now() + model.settings[number].lease_ms * MS;
    drop_plain_claims(table);
    trace("%s takes table %d in epoch %" PRId64 ", with %zu open claims",
          request->sidecar->actor.name, number, table->epoch, table->claim_count);
    if (!acquire)
        return STORE_OK;
    acquire->granted = true;
    acquire->epoch = request->store->epoch = table->epoch;
    snprintf(acquire->identity, sizeof acquire->identity, "table");
    acquire->deaths = table->deaths;
    acquire->suspect_through = table->suspect_through;
    acquire->has_culprit = culprit != 0;
    acquire->culprit = culprit;
    list_claims(table, acquire);
    return STORE_OK;
}

void sim_acquire(struct store *store, struct store_acquire *acquire)
{
    send_to(store, ACQUIRE, &acquire->call, acquire_lease)->number = acquire->shared_in_epoch;
}

static enum store_fault release_lease(struct request *request)
{
    struct model_table *table = request->table;
    if (table->owner != request->sidecar)
        return STORE_OK;
    model_write_hastily();
    table->owner = NULL;
    table->troubled = false;
    drop_plain_claims(table);
    notify_sidecars(-1);
    return STORE_OK;
}

void sim_release(struct store *store, struct store_call *call)
{
    send_to(store, RELEASE, call, release_lease);
}

static int load_of(const struct sidecar *sidecar)
{
    int load = 0;
    for (int i = 0; i < model.table_count; i++)
        load += model.tables[i].owner == sidecar;
    return load;
}

/* The fewest leases that another sidecar has which is fit for the table; -1 if there is none. */
static int lightest_rival(const struct sidecar *me, size_t table)
{
    int lightest = -1;
    for (size_t i = 0; i < model.sidecar_count; i++) {
        const struct sidecar *other = model.sidecars[i];
        if (other != me && !other->actor.dead && other->fit[table] &&
            world_now() < other->seen_at + ROSTER_LIFE &&
            (lightest < 0 || load_of(other) < lightest))
            lightest = load_of(other);
    }
    return lightest;
}

static enum store_fault renew_leases(struct request *request)
{
    struct roster_beat *beat = (struct roster_beat *)request->results;
    struct sidecar *me = request->sidecar;
    const struct roster_entry *entries = request->copy;
    me->seen_at = world_now();
    for (size_t i = 0; i < (size_t)request->number; i++) {
        struct model_table *table = &model.tables[i];
        bool owned = table->owner == me;
        me->fit[i] = entries[i].fit;
        if (owned) {
            table->expires_at = world_now() + model.settings[i].lease_ms * MS;
            if (table->troubled != (entries[i].trouble != NULL))
                trace("status of table %zu: %s", i, table->troubled ? "ok" : "stalled");
            table->troubled = entries[i].trouble != NULL;
            table->unproved_since = entries[i].proved ? 0 : table->unproved_since;
        }
        if (!beat)
            continue;
        int lightest = lightest_rival(me, i);
        beat->entries[i].epoch = table->epoch;
        beat->entries[i].vacant = is_vacant(table, me) && (entries[i].fit || lightest < 0);
        beat->entries[i].surplus =
            owned && lightest >= 0 && (!entries[i].fit || (i == 1 && load_of(me) - lightest >= 2));
    }
    return STORE_OK;
}

void sim_beat(struct roster *roster, struct roster_beat *beat)
{
    struct request *request =
        request_send(BEAT, sidecar_with(roster), NULL, &beat->call, renew_leases);
    size_t size = beat->count * sizeof *beat->entries;
    request->copy = memcpy(world_allocate(size), beat->entries, size);
    request->number = (int64_t)beat->count;
}

static enum store_fault leave_roster(struct request *request)
{
    memset(request->sidecar->fit, 0, sizeof request->sidecar->fit);
    notify_sidecars(-1);
    return STORE_OK;
}

void sim_leave(struct roster *roster, struct store_call *call)
{
    request_send(LEAVE, sidecar_with(roster), NULL, call, leave_roster);
}
