#include "sim/carrier.h"

#include "publisher/sink/order/sequencer.h"

#define TIMEOUT (5 * SECOND)
#define RECONNECT (250 * MS)
#define MOST_IN_PARCEL 4

struct flight {
    struct sim_carrier *carrier;
    struct record *parcel; /* NULL once it has been reported. */
    int events[MOST_IN_PARCEL];
    size_t count;
    int topic;
    struct parcel_report report;
    struct flight *next;
};

struct sim_carrier {
    struct carrier carrier;
    struct sink front;
    struct sequencer *sequencer;
    struct sidecar *sidecar;
    int table;
    enum sink_kind kind;
    size_t concurrency, batch;
    bool is_up, is_away;
    uint64_t away_since, alarm_at;
    struct flight *flights;
    size_t flying;
};

static uint64_t latency(void)
{
    return once_in(model.delay_odds) ? draw(PICK(10 * MS, 400 * MS, 7 * SECOND))
                                     : draw_between(100, 2 * MS);
}

static bool is_cut_off(const struct sim_carrier *carrier)
{
    return world_now() < model.broker_down_until ||
           world_now() < carrier->sidecar->broker_cut_until;
}

static void tell_core(struct carrier *base)
{
    const struct sim_carrier *carrier = (struct sim_carrier *)base;
    core_sink_changed(carrier->sidecar->core, (size_t)carrier->table);
}

static void report(struct flight *flight, struct parcel_report outcome)
{
    struct record *parcel = flight->parcel;
    if (!parcel)
        return;
    flight->parcel = NULL;
    flight->carrier->flying--;
    sequencer_report(flight->carrier->sequencer, parcel, &outcome);
}

static void abandon_all(struct carrier *base)
{
    struct sim_carrier *carrier = (struct sim_carrier *)base;
    for (; carrier->flights; carrier->flights = carrier->flights->next)
        report(carrier->flights, (struct parcel_report){PARCEL_ABANDONED});
}

static void on_connecting(void *data)
{
    struct sim_carrier *carrier = data;
    carrier->is_up = !is_cut_off(carrier);
    if (!carrier->is_up && !carrier->is_away)
        carrier->away_since = world_now() / MS;
    carrier->is_away = !carrier->is_up;
    if (!carrier->is_up)
        world_after(RECONNECT, &carrier->sidecar->actor, on_connecting, carrier);
    tell_core(&carrier->carrier);
}

/* A webhook's requests have a connection each. */
static void break_connection(struct flight *flight)
{
    struct sim_carrier *carrier = flight->carrier;
    trace("the sink of table %d loses its connection", carrier->table);
    if (carrier->kind == SINK_WEBHOOK)
        report(flight, (struct parcel_report){PARCEL_ABANDONED});
    else
        abandon_all(&carrier->carrier);
    if (carrier->is_up)
        world_after(draw_between(MS, 50 * MS), &carrier->sidecar->actor, on_connecting, carrier);
    carrier->is_up = false;
}

static void on_answered(void *data)
{
    struct flight *flight = data;
    if (!flight->parcel)
        return;
    if (flight->report.fate == PARCEL_ABANDONED)
        break_connection(flight);
    else
        report(flight, flight->report);
    sequencer_advance(flight->carrier->sequencer);
}

static void on_timed_out(void *data)
{
    struct flight *flight = data;
    flight->report = (struct parcel_report){PARCEL_FAILED, "no answer has come"};
    on_answered(flight);
}

static struct parcel_report judge(const struct flight *flight)
{
    bool is_webhook = flight->carrier->kind == SINK_WEBHOOK;
    if (is_cut_off(flight->carrier))
        return (struct parcel_report){PARCEL_ABANDONED};
    if (model.topics[flight->topic].blocked)
        return (struct parcel_report){is_webhook ? PARCEL_FAILED : PARCEL_UNROUTABLE,
                                      "no such topic"};
    for (size_t i = 0; i < flight->count; i++)
        if (model.events[flight->events[i]].defect == UNWELCOME)
            return (struct parcel_report){PARCEL_REFUSED, "unwelcome"};
    if (!once_in(model.fault_odds))
        return (struct parcel_report){PARCEL_DELIVERED};
    if (is_webhook && once_in(3))
        return (struct parcel_report){PARCEL_UNWANTED, "too many requests", PICK(0, 3000)};
    return (struct parcel_report){once_in(3) ? PARCEL_ABANDONED : PARCEL_FAILED, "a passing fault"};
}

/* This happens even if the sender has given up or died. */
static void on_arrived(void *data)
{
    struct flight *flight = data;
    struct sim_carrier *carrier = flight->carrier;
    flight->report = judge(flight);
    bool passing = flight->report.reason && strcmp(flight->report.reason, "a passing fault") == 0;
    if (flight->report.fate == PARCEL_DELIVERED || (passing && once_in(2)))
        for (size_t i = 0; i < flight->count; i++)
            event_arrives(flight->events[i]);
    if (world_now() >= model.sink_mute_until[carrier->table])
        world_after(latency(), &carrier->sidecar->actor, on_answered, flight);
}

static void pump(struct carrier *base)
{
    struct sim_carrier *carrier = (struct sim_carrier *)base;
    for (struct record *parcel;
         carrier->flying < carrier->concurrency &&
         (parcel = sequencer_take(carrier->sequencer, carrier->batch, SIZE_MAX));) {
        struct flight *flight = world_allocate(sizeof *flight);
        *flight = (struct flight){carrier, parcel, .topic = topic_number(parcel->topic),
                                  .next = carrier->flights};
        for (; parcel && flight->topic != LETTER_TOPIC; parcel = parcel->next)
            flight->events[flight->count++] = (int)parcel->time_ms;
        carrier->flights = flight;
        carrier->flying++;
        world_after(latency(), NULL, on_arrived, flight);
        world_after(TIMEOUT, &carrier->sidecar->actor, on_timed_out, flight);
    }
}

static struct sink_status status(struct carrier *base)
{
    const struct sim_carrier *carrier = (struct sim_carrier *)base;
    return (struct sink_status){.ready = carrier->is_up,
                                .away = carrier->is_away,
                                .away_since = carrier->away_since,
                                .trouble = carrier->is_away ? "the server does not answer" : NULL};
}

static void on_alarm(void *data)
{
    struct sim_carrier *carrier = data;
    if (carrier->alarm_at > world_now() / MS)
        return;
    carrier->alarm_at = NEVER;
    sequencer_advance(carrier->sequencer);
}

static void set_alarm(struct carrier *base, uint64_t when)
{
    struct sim_carrier *carrier = (struct sim_carrier *)base;
    if (when >= carrier->alarm_at)
        return;
    carrier->alarm_at = when;
    world_after(when * MS > world_now() ? when * MS - world_now() : 5, &carrier->sidecar->actor,
                on_alarm, carrier);
}

/* The front passes everything on to the sequencer, once the model's records look like real ones. */
static struct sim_carrier *behind(struct sink *front)
{
    return (struct sim_carrier *)((char *)front - offsetof(struct sim_carrier, front));
}

static void send_record(struct sink *front, struct record *record)
{
    struct sim_carrier *carrier = behind(front);
    struct sink *sink = sequencer_sink(carrier->sequencer);
    struct event *event = &model.events[record->time_ms];
    record->key = (struct slice){event->key ? (char *)&event->key : NULL, sizeof event->key};
    record->headers = (struct slice){(char *)&record->time_ms, sizeof record->time_ms};
    if (event->defect == LETHAL && topic_number(record->topic) != LETTER_TOPIC)
        sidecar_kill(carrier->sidecar, "a row has crashed it");
    if (!carrier->sidecar->actor.dead)
        sink->type->send(sink, record);
}

static struct sink_status ask_status(struct sink *front)
{
    struct sink *sink = sequencer_sink(behind(front)->sequencer);
    return sink->type->status(sink);
}

static enum topic_state ask_topic(struct sink *front, const char *name, const char **why)
{
    struct sink *sink = sequencer_sink(behind(front)->sequencer);
    return sink->type->topic(sink, name, why);
}

static void abort_records(struct sink *front)
{
    struct sink *sink = sequencer_sink(behind(front)->sequencer);
    sink->type->abort(sink);
}

struct sink *sim_carrier_new(struct sidecar *sidecar, int table)
{
    static const struct sink_type FRONT = {
        .status = ask_status, .topic = ask_topic, .send = send_record, .abort = abort_records};
    enum sink_kind kind = (enum sink_kind)model.settings[table].sink;
    struct sim_carrier *carrier = world_allocate(sizeof *carrier);
    *carrier = (struct sim_carrier){
        .carrier = {status, pump, abandon_all, set_alarm, tell_core},
        .sequencer = sequencer_new(&(struct sequencer_setup){
            &carrier->carrier, (struct log *)sidecar, model.settings[table].queue.display}),
        .sidecar = sidecar,
        .table = table,
        .kind = kind,
        .concurrency = PICK(2, 8, 64),
        .batch = kind == SINK_WEBHOOK ? PICK(1, MOST_IN_PARCEL) : 1,
        .alarm_at = NEVER};
    carrier->front = (struct sink){&FRONT, sequencer_sink(carrier->sequencer)->abilities};
    world_after(draw_between(MS, 20 * MS), &sidecar->actor, on_connecting, carrier);
    return &carrier->front;
}
