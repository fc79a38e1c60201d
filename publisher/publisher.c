#include "publisher/term.h"

static void publisher_poke_all(struct publisher *publisher)
{
    for (size_t i = 0; i < publisher->outbox_count; i++)
        outbox_poke(&publisher->outboxes[i]);
}

void publisher_charge(struct publisher *publisher, size_t before, size_t now)
{
    publisher->window.used = publisher->window.used - before + now;
    if (now < before && publisher->line)
        outbox_poke(publisher->line);
}

static void on_sink_changed(void *data)
{
    struct publisher *publisher = data;
    bool ready = publisher->sink.type->is_ready(publisher->sink.state);
    if (ready != publisher->was_ready)
        heartbeat_soon(publisher);
    publisher->was_ready = ready;
    publisher_poke_all(publisher);
}

static void on_listener_changed(void *publisher)
{
    heartbeat_soon(publisher);
    publisher_poke_all(publisher);
}

static void on_rung(void *data, unsigned oid)
{
    struct publisher *publisher = data;
    uint64_t now = uv_now(publisher->surroundings->loop);
    bool pressing = ringing_heard(&publisher->ringing, now);
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        struct outbox *outbox = &publisher->outboxes[i];
        if (outbox->term && outbox->term->table.oid == oid) {
            pace_rung(&outbox->term->pace, pressing, now);
            outbox_poke(outbox);
        }
    }
}

bool publisher_is_watched(const struct publisher *publisher)
{
    return pg_pool_is_direct(publisher->surroundings->pool) ||
           listener_is_watched(publisher->listener);
}

static void on_left(struct pg_request *request)
{
    struct publisher *publisher = request->data;
    publisher->events->stopped(publisher->data);
}

static void review_stop(struct publisher *publisher)
{
    for (size_t i = 0; i < publisher->outbox_count; i++)
        if (publisher->outboxes[i].term || publisher->outboxes[i].stats.owned)
            return;
    publisher->phase = PUBLISHER_LEAVING;
    struct pg_pool *pool = publisher->surroundings->pool;
    if (!publisher->started || outage_is_on(pg_pool_outage(pool))) {
        publisher->events->stopped(publisher->data);
        return;
    }
    /* The others may have left a lease alone because this sidecar still seemed fit to take it. */
    struct pg_request *request = pg_request_new(on_left, publisher);
    pg_request_add(request,
                   "WITH gone AS (DELETE FROM pgcrier.sidecar WHERE name = $1) SELECT "
                   "set_config('synchronous_commit', 'off', true), pgcrier.notify('lease')",
                   PG_PLAIN);
    pg_bind_text(request, publisher->surroundings->name);
    pg_pool_send(pool, request);
}

static void review_drain(struct publisher *publisher)
{
    struct buffer stuck = {0};
    bool over = true;
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        const struct outbox *outbox = &publisher->outboxes[i];
        over = over && outbox->drain.state != DRAIN_RUNNING;
        if (outbox->drain.state == DRAIN_STUCK) {
            buffer_separate(&stuck, ", ");
            buffer_add_text(&stuck, outbox->name);
        }
    }
    struct error error;
    error_set(&error, ERROR_FATAL, "rows that need a person are left in %s", buffer_text(&stuck));
    error_hint(&error, "pgcrier status says why, and pgcrier quarantine list shows them");
    if (over)
        publisher->events->finished(publisher->data, stuck.size ? &error : NULL);
    buffer_free(&stuck);
}

void publisher_review(struct publisher *publisher)
{
    if (publisher->phase == PUBLISHER_STOPPING)
        review_stop(publisher);
    else if (publisher->phase == PUBLISHER_RUNNING)
        review_drain(publisher);
}

static bool open_sink(struct publisher *publisher, struct error *error)
{
    const struct surroundings *surroundings = publisher->surroundings;
    if (publisher->settings->sink == SINK_STDOUT) {
        publisher->sink =
            sink_stdout(surroundings->loop, publisher->events->finished, publisher->data);
        return true;
    }
    struct kafka_producer *producer = kafka_producer_new(
        surroundings->loop, &(struct kafka_producer_options){.settings = surroundings->kafka,
                                                             .brokers = surroundings->brokers,
                                                             .changed = on_sink_changed,
                                                             .data = publisher});
    publisher->sink = sink_kafka(producer);
    if (kafka_producer_open(producer, NULL, error))
        return true;
    if (error_passes(error))
        outage_begin(surroundings->brokers, error);
    return error_passes(error);
}

struct publisher *publisher_new(const struct surroundings *surroundings,
                                const struct publisher_settings *settings,
                                const struct part_events *events, void *data, struct error *error)
{
    const struct declared *declared = surroundings->declared;
    struct publisher *publisher = memory_zeroed(1, sizeof *publisher);
    *publisher =
        (struct publisher){.surroundings = surroundings,
                           .settings = settings,
                           .events = events,
                           .data = data,
                           .ringing.outboxes = declared->outbox_count,
                           .window.size = settings->window_size,
                           .outboxes = memory_zeroed(declared->outbox_count, sizeof(struct outbox)),
                           .outbox_count = declared->outbox_count};
    heartbeat_init(publisher);
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        outbox_init(&publisher->outboxes[i], publisher, &declared->outboxes[i]);
        if (i > 0)
            publisher->outboxes[i - 1].doorbell.next = &publisher->outboxes[i].doorbell;
    }
    if (open_sink(publisher, error))
        return publisher;
    publisher_free(publisher);
    return NULL;
}

void publisher_start(struct publisher *publisher, bool drain)
{
    static const struct listener_events EVENTS = {on_rung, heartbeat_soon, on_listener_changed};
    const struct surroundings *surroundings = publisher->surroundings;
    publisher->phase = PUBLISHER_RUNNING;
    publisher->started = true;
    bool listens = false;
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        publisher->outboxes[i].drain.state = drain ? DRAIN_RUNNING : DRAIN_OFF;
        listens = listens || publisher->outboxes[i].settings->wake != WAKE_POLL;
    }
    if (listens && publisher->settings->listen.enabled)
        publisher->listener =
            listener_new(surroundings->loop, &publisher->settings->listen, surroundings->database,
                         surroundings->pool, &publisher->outboxes->doorbell, &EVENTS, publisher);
    heartbeat_soon(publisher);
    publisher_poke_all(publisher);
}

void publisher_stop(struct publisher *publisher, uint64_t grace_ms)
{
    publisher->phase = PUBLISHER_STOPPING;
    publisher->last_read_at = timer_now() + grace_ms * 4 / 10;
    publisher->abort_at = timer_now() + grace_ms * 7 / 10;
    for (size_t i = 0; i < publisher->outbox_count; i++)
        if (publisher->outboxes[i].term)
            pace_wake(&publisher->outboxes[i].term->pace);
    publisher_poke_all(publisher);
}

void publisher_free(struct publisher *publisher)
{
    listener_free(publisher->listener);
    for (size_t i = 0; i < publisher->outbox_count; i++)
        outbox_free(&publisher->outboxes[i]);
    publisher->sink.type->free(publisher->sink.state);
    timer_free(publisher->heartbeat.timer);
    free(publisher->outboxes);
    free(publisher);
}

struct publisher_health publisher_health(const struct publisher *publisher)
{
    return (struct publisher_health){
        .uses_kafka = publisher->settings->sink == SINK_KAFKA,
        .kafka_ready = publisher->sink.type->is_ready(publisher->sink.state),
        .listens = publisher->listener != NULL,
        .hears = listener_hears(publisher->listener),
        .listen_reconnects = listener_reconnects(publisher->listener),
        .window_used = publisher->window.used,
    };
}

const struct outbox_stats *publisher_stats(const struct publisher *publisher, size_t index)
{
    return &publisher->outboxes[index].stats;
}
