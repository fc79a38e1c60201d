#include "sim/broker.h"

#define RETRY (250 * MS)

/* Something that is under way on one connection of a sink. */
struct errand {
    struct sim_sink *sink;
    uint64_t connection;
    uint64_t epoch;
    bool (*execute)(struct errand *errand, struct sink_call *results);
    bool succeeded;
    unsigned topics; /* A mask. */
    char *marker;
};

static struct errand *errand_for(struct sim_sink *sink)
{
    struct errand *errand = world_allocate(sizeof *errand);
    *errand = (struct errand){sink, sink->connection, sink->epoch};
    return errand;
}

static bool is_current(const struct errand *errand)
{
    return errand->connection == errand->sink->connection;
}

static uint64_t latency(void)
{
    return once_in(model.delay_odds) ? draw(PICK(10 * MS, 400 * MS, 3 * SECOND))
                                     : draw_between(100, 2 * MS);
}

static void later(struct sim_sink *sink, uint64_t delay, happening_fn *happen)
{
    world_after(delay, &sink->sidecar->actor, happen, errand_for(sink));
}

static bool is_away(const struct sim_sink *sink)
{
    return world_now() < model.broker_down_until || world_now() < sink->sidecar->broker_cut_until;
}

static void tell_core(void *data)
{
    struct sim_sink *sink = data;
    core_sink_changed(sink->sidecar->core, (size_t)sink->table);
}

static void answer(struct sim_sink *sink, bool succeeded)
{
    struct sink_call *call = sink->call;
    struct error error;
    sink->call = NULL;
    if (!succeeded)
        error_set(&error, once_in(4) ? ERROR_FATAL : ERROR_TRANSIENT,
                  "the broker has failed a call");
    if (call)
        call->done(call, succeeded ? NULL : &error);
}

static void on_connected(void *data)
{
    struct sim_sink *sink = ((struct errand *)data)->sink;
    if (!is_current(data))
        return;
    sink->connected = true;
    tell_core(sink);
}

static void connect_afresh(struct sim_sink *sink)
{
    sink->connection++;
    sink->connected = sink->mute = sink->describing = sink->in_transaction = false;
    for (size_t i = 0; i < COUNT_OF(sink->topics); i++)
        if (sink->topics[i] != TOPIC_BLOCKED)
            sink->topics[i] = TOPIC_UNKNOWN;
    if (sink->mode == SINK_PLAIN || sink->mode == SINK_TRANSACTIONAL)
        later(sink, draw_between(MS, 20 * MS), on_connected);
}

static void on_broken(void *data)
{
    struct sim_sink *sink = ((struct errand *)data)->sink;
    if (!is_current(data))
        return;
    for (struct record *record; (record = record_queue_take(&sink->queue));)
        record->sender->resolved(record, RECORD_RETURNED, NULL);
    answer(sink, false);
    if (sink->mode == SINK_LEAVING)
        sink->mode = SINK_PLAIN;
    connect_afresh(sink);
    tell_core(sink);
}

/* From now on the connection takes and delivers nothing, and soon its records come back. */
static void break_connection(struct sim_sink *sink, const char *why)
{
    trace("the sink of table %d breaks: %s", sink->table, why);
    sink->connection++;
    sink->connected = false;
    if (sink->mode == SINK_TRANSACTIONAL)
        sink->mode = SINK_LOST;
    later(sink, draw_between(10, 2 * MS), on_broken);
}

static void write_record(struct sim_sink *sink, const struct record *record)
{
    struct coordinator *coordinator = sink->coordinator;
    if (topic_number(record->topic) == LETTER_TOPIC)
        return;
    event_is_sent((int)record->time_ms);
    if (sink->mode == SINK_PLAIN)
        event_arrives((int)record->time_ms);
    else if (coordinator->open_count < COUNT_OF(coordinator->open))
        coordinator->open[coordinator->open_count++] = (int)record->time_ms;
    else
        fail("a transaction has more records than the table has rows");
}

static bool is_unwelcome(const struct record *record)
{
    return model.events[record->time_ms].defect == UNWELCOME &&
           topic_number(record->topic) != LETTER_TOPIC;
}

/* Returns whether the connection goes on. */
static bool deliver_first(struct sim_sink *sink)
{
    struct record *record = sink->queue.first;
    int topic = topic_number(record->topic);
    if (sink->mode != SINK_PLAIN && sink->epoch != sink->coordinator->epoch) {
        break_connection(sink, "it has been fenced");
    } else if (model.topics[topic].blocked) {
        sink->topics[topic] = TOPIC_BLOCKED;
        break_connection(sink, "a topic takes no records");
    } else if (is_unwelcome(record)) {
        break_connection(sink, "a record is refused");
        record->sender->resolved(record_queue_take(&sink->queue), RECORD_REFUSED, "unwelcome");
    } else if (once_in(model.fault_odds)) {
        if (once_in(2))
            write_record(sink, record);
        break_connection(sink, "an answer is lost");
    } else {
        write_record(sink, record);
        record->sender->resolved(record_queue_take(&sink->queue), RECORD_DELIVERED, NULL);
        return true;
    }
    return false;
}

static void on_pumped(void *data)
{
    struct sim_sink *sink = ((struct errand *)data)->sink;
    sink->mute =
        sink->mute || (is_current(data) && world_now() < model.sink_mute_until[sink->table]);
    if (!is_current(data) || sink->mute)
        return;
    bool away = is_away(sink);
    for (uint64_t left = away ? 0 : draw_between(1, 12); left > 0 && sink->queue.first; left--)
        if (!deliver_first(sink))
            return;
    if (sink->queue.first)
        world_after(away ? RETRY : latency(), &sink->sidecar->actor, on_pumped, data);
}

static void send_record(struct sink *base, struct record *record)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    if (sink->sidecar->actor.dead)
        return;
    if (model.events[record->time_ms].defect == LETHAL &&
        topic_number(record->topic) != LETTER_TOPIC) {
        sidecar_kill(sink->sidecar, "a row has crashed it");
    } else if (!sink->connected) {
        record->sender->resolved(record, RECORD_RETURNED, NULL);
    } else if (sink->mode != SINK_PLAIN && !sink->in_transaction) {
        fail("a record is sent outside a transaction");
    } else {
        if (!sink->queue.first)
            later(sink, latency(), on_pumped);
        record_queue_add(&sink->queue, record);
    }
}

static void on_described(void *data)
{
    struct sim_sink *sink = ((struct errand *)data)->sink;
    if (!is_current(data))
        return;
    if (is_away(sink)) {
        later(sink, RETRY, on_described);
        return;
    }
    sink->describing = false;
    for (size_t i = 0; i < COUNT_OF(sink->topics); i++)
        sink->topics[i] = model.topics[i].blocked     ? TOPIC_BLOCKED
                          : model.topics[i].compacted ? TOPIC_COMPACTED
                                                      : TOPIC_READY;
    tell_core(sink);
}

static enum topic_state ask_topic(struct sink *base, const char *name, const char **why)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    int topic = topic_number(name);
    enum topic_state state = sink->topics[topic];
    bool stale = state == TOPIC_UNKNOWN || (state == TOPIC_BLOCKED) != model.topics[topic].blocked;
    if (stale && sink->connected && !sink->describing) {
        sink->describing = true;
        later(sink, latency(), on_described);
    }
    if (why && state == TOPIC_BLOCKED)
        *why = "the topic takes no records";
    return sink->connected || state == TOPIC_BLOCKED ? state : TOPIC_UNKNOWN;
}

static enum record_forecast forecast(struct sink *sink, const struct record *record,
                                     const char **why)
{
    (void)sink;
    *why = "unwelcome";
    return model.forecasts && is_unwelcome(record) ? RECORD_UNACCEPTABLE : RECORD_ACCEPTABLE;
}

static struct sink_status status(struct sink *base)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    bool away = is_away(sink);
    return (struct sink_status){.ready = sink->connected && !away,
                                .away = away,
                                .trouble = away ? "no broker answers" : NULL};
}

static void abort_records(struct sink *base)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    if (sink->connected)
        break_connection(sink, "it is told to");
}

static enum sink_mode mode(struct sink *sink)
{
    return ((struct sim_sink *)sink)->mode;
}

static void on_call_answered(void *data)
{
    struct errand *errand = data;
    if (is_current(errand))
        answer(errand->sink, errand->succeeded);
}

static void on_call_late(void *data)
{
    struct errand *errand = data;
    trace("a call that %s gave up on reaches the broker", errand->sink->sidecar->actor.name);
    errand->execute(errand, NULL);
}

/* It takes effect even if its caller has given up or died meanwhile. */
static void on_call_arrived(void *data)
{
    struct errand *errand = data;
    struct sim_sink *sink = errand->sink;
    bool away = is_away(sink);
    bool heard =
        is_current(errand) && !sink->sidecar->actor.dead && !away && !once_in(model.fault_odds);
    uint64_t timing = heard ? 0 : away ? 2 : draw(3);
    if (timing == 0)
        errand->succeeded = errand->execute(errand, heard ? sink->call : NULL) && heard;
    else if (timing == 1)
        world_after(draw(PICK(5 * MS, 500 * MS)), NULL, on_call_late, errand);
    world_after(away ? 4 * RETRY : latency(), &sink->sidecar->actor, on_call_answered, errand);
}

static struct errand *make_call(struct sim_sink *sink, struct sink_call *call,
                                bool (*execute)(struct errand *errand, struct sink_call *results))
{
    if (sink->call || sink->mode == SINK_PLAIN || sink->mode == SINK_LEAVING)
        fail("a sink is called in the wrong state");
    struct errand *errand = errand_for(sink);
    errand->execute = execute;
    sink->call = call;
    if (sink->mode == SINK_LOST)
        later(sink, 0, on_broken);
    else if (!sink->sidecar->actor.dead)
        world_after(latency(), NULL, on_call_arrived, errand);
    return errand;
}

static bool execute_fence(struct errand *errand, struct sink_call *results)
{
    struct sim_sink *sink = errand->sink;
    struct coordinator *coordinator = sink->coordinator;
    coordinator->epoch++;
    coordinator->open_count = 0;
    trace("%s fences the senders of table %d", sink->sidecar->actor.name, sink->table);
    for (int i = 0; results && i < LETTER_TOPIC; i++)
        if (coordinator->markers[i])
            pairs_set(&((struct sink_fence *)results)->markers, TOPIC_NAMES[i],
                      coordinator->markers[i]);
    if (results)
        sink->epoch = coordinator->epoch;
    return true;
}

static struct coordinator *find_coordinator(int table, const char *identity)
{
    struct coordinator *found = model.coordinators;
    while (found && (found->table != table || strcmp(found->identity, identity) != 0))
        found = found->next;
    if (found)
        return found;
    found = world_allocate(sizeof *found);
    found->table = table;
    snprintf(found->identity, sizeof found->identity, "%s", identity);
    found->next = model.coordinators;
    return model.coordinators = found;
}

static void fence(struct sink *base, struct sink_fence *fence)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    if (sink->mode != SINK_PLAIN || sink->queue.first)
        fail("a sink is fenced in the wrong state");
    sink->coordinator = find_coordinator(sink->table, fence->identity);
    sink->mode = SINK_TRANSACTIONAL;
    connect_afresh(sink);
    make_call(sink, &fence->call, execute_fence);
}

static bool execute_search(struct errand *errand, struct sink_call *results)
{
    struct sink_search *search = (struct sink_search *)results;
    (void)errand;
    for (size_t i = 0; search && i < search->count; i++) {
        int event;
        memcpy(&event, search->events[i].id, sizeof event);
        search->events[i].found = model.events[event].on_topic;
    }
    return true;
}

static void search(struct sink *sink, struct sink_search *search)
{
    make_call((struct sim_sink *)sink, &search->call, execute_search);
}

static bool begin(struct sink *base, struct error *error)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    if (sink->in_transaction && sink->connected)
        fail("a transaction begins inside another");
    if (sink->mode != SINK_TRANSACTIONAL || once_in(model.fault_odds))
        return error_set(error, ERROR_TRANSIENT, "the transaction cannot begin");
    return sink->in_transaction = true;
}

static bool execute_commit(struct errand *errand, struct sink_call *results)
{
    struct sim_sink *sink = errand->sink;
    struct coordinator *coordinator = sink->coordinator;
    (void)results;
    if (errand->epoch != coordinator->epoch)
        return false;
    trace("%s commits %zu records", sink->sidecar->actor.name, coordinator->open_count);
    for (size_t i = 0; i < coordinator->open_count; i++)
        event_arrives(coordinator->open[i]);
    coordinator->open_count = 0;
    for (int i = 0; i < LETTER_TOPIC; i++)
        if (errand->topics & 1U << i)
            coordinator->markers[i] = errand->marker;
    return true;
}

static void commit(struct sink *base, struct sink_call *call, const struct list *topics,
                   const char *marker)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    if (!sink->in_transaction || sink->queue.first)
        fail("a commit is asked for too early");
    sink->in_transaction = false;
    struct errand *errand = make_call(sink, call, execute_commit);
    errand->marker = memcpy(world_allocate(strlen(marker) + 1), marker, strlen(marker) + 1);
    for (size_t i = 0; i < topics->count; i++)
        errand->topics |= 1U << topic_number(topics->items[i]);
}

static void leave(struct sink *base)
{
    struct sim_sink *sink = (struct sim_sink *)base;
    sink->mode = SINK_LEAVING;
    break_connection(sink, "it leaves its transactions");
}

void sim_sink_init(struct sim_sink *sink, struct sidecar *sidecar, int table)
{
    static const struct sink_type TYPE = {status,        ask_topic, forecast, send_record,
                                          abort_records, NULL,      mode,     fence,
                                          search,        begin,     commit,   leave};
    *sink = (struct sim_sink){{&TYPE, {.lasting = true, .transactions = true}}, sidecar, table};
    connect_afresh(sink);
}

void broker_changed(void)
{
    for (size_t i = 0; i < model.sidecar_count; i++)
        for (int table = 0; table < model.table_count; table++)
            world_after(draw(100 * MS), &model.sidecars[i]->actor, tell_core,
                        &model.sidecars[i]->sinks[table]);
}

void broker_recreate_topic(int topic)
{
    for (struct coordinator *each = model.coordinators; each; each = each->next)
        each->markers[topic] = NULL;
    for (int i = 0; i < model.event_count; i++)
        if (model.events[i].topic == topic)
            model.events[i].on_topic = false;
}

void broker_expire_markers(void)
{
    for (struct coordinator *each = model.coordinators; each; each = each->next)
        for (int topic = 0; topic < LETTER_TOPIC; topic++)
            each->markers[topic] = once_in(3) ? each->markers[topic] : NULL;
}
