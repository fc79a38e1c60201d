#include "publisher/sink/outlet.h"

#include "runtime/backoff.h"

#define LONGEST_PASSING_WAIT_MS 2000
#define LONGEST_LASTING_WAIT_MS 5000
/* A connection that has lasted this long starts the backoff afresh. */
#define STABLE_MS 5000

struct outlets {
    struct destination destination;
    struct outlet_type type;
    struct destination_setup setup;
    struct outlet *all;
};

void outlet_wake_by(struct outlet *outlet, uint64_t when)
{
    timer_by(outlet->timer, when);
}

void outlet_up(struct outlet *outlet)
{
    outlet->is_up = true;
    outlet->up_since = timer_now();
    outlet->connect_at = TIMER_NEVER;
    outage_end(&outlet->outage);
    outlet->changed(outlet->data);
}

void outlet_down(struct outlet *outlet, const struct error *cause)
{
    uint64_t now = timer_now();
    if (outlet->is_up && now > outlet->up_since + STABLE_MS)
        outlet->failures = 0;
    outlet->is_up = false;
    bool lasts = cause && !error_passes(cause);
    outlet->connect_at = now + backoff_brief(++outlet->failures, lasts ? LONGEST_LASTING_WAIT_MS
                                                                       : LONGEST_PASSING_WAIT_MS);
    if (cause)
        outage_begin(&outlet->outage, cause);
    outlet->has_news = true;
    outlet_wake_by(outlet, 0);
}

static void on_timer(void *data)
{
    struct outlet *outlet = data;
    if (outlet->has_news) {
        outlet->has_news = false;
        outlet->changed(outlet->data);
    }
    if (timer_now() >= outlet->connect_at) {
        outlet->connect_at = TIMER_NEVER;
        outlet->type->connect(outlet);
    }
    outlet_wake_by(outlet, outlet->connect_at);
    sequencer_advance(outlet->sequencer);
}

static struct sink_status status(struct carrier *carrier)
{
    const struct outlet *outlet = (struct outlet *)carrier;
    bool away = outage_is_on(&outlet->outage);
    return (struct sink_status){.ready = outlet->is_up,
                                .away = away,
                                .away_since = outlet->outage.since,
                                .trouble = away ? outlet->outage.cause.message : outlet->throttle};
}

static void pump(struct carrier *carrier)
{
    ((struct outlet *)carrier)->type->pump((struct outlet *)carrier);
}

static void abort_parcels(struct carrier *carrier)
{
    ((struct outlet *)carrier)->type->abort((struct outlet *)carrier);
}

static void set_alarm(struct carrier *carrier, uint64_t when)
{
    outlet_wake_by((struct outlet *)carrier, when);
}

static void tell_core(struct carrier *carrier)
{
    ((struct outlet *)carrier)->changed(((struct outlet *)carrier)->data);
}

static struct sink *attach(struct destination *destination, const struct outbox_settings *outbox,
                           callback_fn *changed, void *data)
{
    struct outlets *outlets = (struct outlets *)destination;
    const struct outlet_type *type = &outlets->type;
    const struct surroundings *surroundings = outlets->setup.surroundings;
    struct outlet *outlet = memory_zeroed(1, type->size);
    *outlet = (struct outlet){
        .carrier = {status, pump, abort_parcels, set_alarm, tell_core},
        .type = type,
        .setup = &outlets->setup,
        .outbox = outbox,
        .sequencer = sequencer_new(&(struct sequencer_setup){
            &outlet->carrier, surroundings->log, outbox->queue.display, outbox->endpoint.max_size,
            type->has_one_route && type->has_one_route(outbox)}),
        .outage = {.log = surroundings->log, .subject = outbox->queue.display},
        .timer = timer_new(surroundings->loop, on_timer, outlet),
        .changed = changed,
        .data = data,
        .next = outlets->all};
    outlets->all = outlet;
    outlet_wake_by(outlet, 0);
    return sequencer_sink(outlet->sequencer);
}

static bool is_reachable(const struct destination *destination)
{
    const struct outlet *outlet = ((const struct outlets *)destination)->all;
    while (outlet && outlet->is_up)
        outlet = outlet->next;
    return !outlet;
}

static void free_outlet(struct outlet *outlet)
{
    outlet->type->close(outlet);
    sequencer_free(outlet->sequencer);
    timer_free(outlet->timer);
    free(outlet);
}

static void detach(struct destination *destination, struct sink *sink)
{
    struct outlet **link = &((struct outlets *)destination)->all;
    while (sequencer_sink((*link)->sequencer) != sink)
        link = &(*link)->next;
    struct outlet *outlet = *link;
    *link = outlet->next;
    free_outlet(outlet);
}

static bool vet(struct destination *destination, const struct outbox_settings *outbox,
                struct error *error)
{
    const struct outlets *outlets = (struct outlets *)destination;
    if (!outlets->type.vet || outlets->type.vet(outbox, outlets->setup.surroundings->log, error))
        return true;
    error->class = ERROR_SETTINGS;
    return error_wrap(error, "%s", outbox->table.display);
}

static void reread(struct destination *destination)
{
    for (struct outlet *outlet = ((struct outlets *)destination)->all; outlet;
         outlet = outlet->next)
        outlet->reread_at = 0;
}

static void free_outlets(struct destination *destination)
{
    for (struct outlet *outlet = ((struct outlets *)destination)->all, *next; outlet;
         outlet = next) {
        next = outlet->next;
        free_outlet(outlet);
    }
    free(destination);
}

struct destination *outlets_open(const struct outlet_type *type,
                                 const struct destination_setup *setup, struct error *error)
{
    (void)error;
    struct outlets outlets = {
        {attach, detach, vet, reread, is_reachable, free_outlets}, *type, *setup};
    return memory_copy(&outlets, sizeof outlets);
}
