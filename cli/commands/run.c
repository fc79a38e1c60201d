/* The life of the sidecar: migrate, publish until a signal, stop within the grace. */
#include "cli/command.h"

#include "cli/captures/initial.h"
#include "cli/captures/watch.h"
#include "cli/progress.h"
#include "cli/run/hangup.h"
#include "cli/run/reload.h"
#include "runtime/random.h"
#include "runtime/record.h"
#include "schema/lease.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

/* Once all is settled, threads that are still in a library get this long to come back. */
#define STRAGGLER_MS 400
#define PROGRESS_MS 100

struct sidecar {
    struct invocation *invocation;
    const struct settings *settings; /* As they were at the start. */
    char *name;
    char *greeting;
    struct pg_target database;
    struct outage brokers;
    struct surroundings surroundings;
    struct publisher *publisher;
    struct consumer *consumer;
    unsigned parts; /* of those two, that have yet to stop */
    struct monitor *monitor;
    struct admission *admission;
    struct reload *reload;
    struct capture_watch *captures;
    struct initial_snapshots *snapshots; /* of a drain, which begins when they are done */
    enum { STARTING, RUNNING, STOPPING, STOPPED } phase;
    struct error *error;
    struct timer *stop_timer;
    struct timer *progress_timer;
    struct progress progress;
    uv_signal_t signals[2];
    struct hangup *hangup;
};

static void abandon(void *data)
{
    struct sidecar *sidecar = data;
    if (sidecar->phase != STOPPED && sidecar->error->class == ERROR_NONE)
        error_set(sidecar->error, ERROR_FATAL,
                  "stopping with claims open; the next owner recovers them");
    if (sidecar->phase != STOPPED)
        pg_pool_abandon(sidecar->surroundings.pool);
    sidecar->invocation->abandoned = true;
    uv_stop(&sidecar->invocation->loop);
}

static void take_apart(void *data)
{
    struct sidecar *sidecar = data;
    pg_pool_free(sidecar->surroundings.pool);
    if (sidecar->monitor)
        monitor_stop(sidecar->monitor);
    if (sidecar->publisher)
        publisher_free(sidecar->publisher);
    consumer_free(sidecar->consumer);
    capture_watch_free(sidecar->captures);
    initial_snapshots_free(sidecar->snapshots);
    timer_free(sidecar->progress_timer);
    for (size_t i = 0; i < COUNT_OF(sidecar->signals); i++)
        uv_close((uv_handle_t *)&sidecar->signals[i], NULL);
    hangup_free(sidecar->hangup);
    timer_free(sidecar->stop_timer);
    sidecar->stop_timer = timer_new(&sidecar->invocation->loop, abandon, sidecar);
    timer_after(sidecar->stop_timer, STRAGGLER_MS);
    timer_unref(sidecar->stop_timer);
}

static void on_stopped(void *data)
{
    struct sidecar *sidecar = data;
    if (--sidecar->parts)
        return;
    sidecar->phase = STOPPED;
    progress_end(&sidecar->progress);
    /* Not from inside the callback of something that is about to be freed. */
    timer_free(sidecar->stop_timer);
    sidecar->stop_timer = timer_new(&sidecar->invocation->loop, take_apart, sidecar);
    timer_after(sidecar->stop_timer, 0);
}

static void stop(void *data, const struct error *error)
{
    struct sidecar *sidecar = data;
    if (sidecar->phase >= STOPPING)
        return;
    if (error)
        *sidecar->error = *error;
    sidecar->phase = STOPPING;
    admission_stop(sidecar->admission);
    reload_stop(sidecar->reload);
    uint64_t grace = reload_grace_ms(sidecar->reload);
    timer_after(sidecar->stop_timer, grace - grace / 10);
    sidecar->parts = sidecar->publisher ? 2 : 1;
    if (sidecar->publisher)
        publisher_stop(sidecar->publisher, grace);
    consumer_stop(sidecar->consumer);
}

/* Inboxes and mirrors drain after the outboxes, which may be what feeds them. */
static void on_publisher_finished(void *data, const struct error *error)
{
    struct sidecar *sidecar = data;
    if (error)
        stop(sidecar, error);
    else if (sidecar->phase == RUNNING)
        consumer_drain(sidecar->consumer);
}

static void on_consumer_finished(void *data, const struct error *error)
{
    struct sidecar *sidecar = data;
    struct error left_out;
    stop(sidecar,
         error || admission_is_complete(sidecar->admission, &left_out) ? error : &left_out);
}

static void on_hangup(void *data)
{
    struct sidecar *sidecar = data;
    if (sidecar->phase >= STOPPING || sidecar->settings->arguments.drain)
        log_write(sidecar->invocation->log, LOG_LEVEL_WARNING, "run", "ignoring SIGHUP during a %s",
                  sidecar->phase >= STOPPING ? "stop" : "drain");
    else
        reload_request(sidecar->reload);
}

static void wake_reload(void *data)
{
    reload_wake(((struct sidecar *)data)->reload);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct sidecar *sidecar = handle->data;
    if (sidecar->phase >= STOPPING) {
        if (number == SIGINT)
            abandon(sidecar);
        return;
    }
    log_write(sidecar->invocation->log, LOG_LEVEL_INFO, "run", "stopping on %s",
              number == SIGINT ? "SIGINT" : "SIGTERM");
    struct error error;
    error_set(&error, ERROR_FATAL, "stopped before the drain was over");
    stop(sidecar, sidecar->settings->arguments.drain ? &error : NULL);
}

static void on_progress(void *data)
{
    struct sidecar *sidecar = data;
    uint64_t published = 0;
    sidecar->progress.total = 0;
    for (size_t i = 0; i < sidecar->settings->declared.outbox_count; i++) {
        published += publisher_stats(sidecar->publisher, i)->published;
        sidecar->progress.total += publisher_stats(sidecar->publisher, i)->to_drain;
    }
    progress_show(&sidecar->progress, published);
    if (sidecar->phase == RUNNING)
        timer_after(sidecar->progress_timer, PROGRESS_MS);
}

static void migrate(void *data)
{
    struct sidecar *sidecar = data;
    admission_request(sidecar->admission);
}

static void mend_captures(void *data)
{
    struct sidecar *sidecar = data;
    if (admission_migrates(sidecar->admission))
        migrate(sidecar);
}

static void begin_running(struct sidecar *sidecar)
{
    bool drain = sidecar->settings->arguments.drain;
    sidecar->phase = RUNNING;
    consumer_start(sidecar->consumer);
    publisher_start(sidecar->publisher, drain);
    if (sidecar->monitor)
        monitor_begin_sampling(sidecar->monitor);
    if (drain) {
        sidecar->progress = progress_begin("draining", 0);
        if (sidecar->progress.shown)
            on_progress(sidecar);
        return;
    }
    sidecar->captures = capture_watch_start(&sidecar->surroundings, mend_captures, sidecar);
    reload_start(sidecar->reload,
                 &(struct reload_parts){sidecar->surroundings.pool, sidecar->admission,
                                        sidecar->publisher, sidecar->consumer, sidecar->captures,
                                        sidecar->monitor});
}

static void on_snapshots_done(void *data, const struct error *error)
{
    struct sidecar *sidecar = data;
    if (error)
        *sidecar->error = *error;
    if (sidecar->phase == STARTING)
        begin_running(sidecar);
}

static void begin_with_snapshots(struct sidecar *sidecar)
{
    if (!sidecar->snapshots)
        sidecar->snapshots =
            initial_snapshots_new(&sidecar->surroundings, on_snapshots_done, sidecar);
    initial_snapshots_start(sidecar->snapshots);
}

static void on_admitted(void *data)
{
    struct sidecar *sidecar = data;
    publisher_wake(sidecar->publisher);
    consumer_wake(sidecar->consumer);
    if (sidecar->phase == STARTING && sidecar->settings->arguments.drain)
        begin_with_snapshots(sidecar);
    else if (sidecar->phase == STARTING)
        begin_running(sidecar);
}

static void name_sidecar(struct sidecar *sidecar)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    for (char *c = host; *c; c++)
        *c = record_topic_is_legal((struct slice){c, 1}) ? *c : '.';
    sidecar->name =
        memory_format("%s:%ld:%08" PRIx32, host, (long)getpid(), (uint32_t)random_bits());
    sidecar->greeting = lease_greeting(sidecar->name);
}

static void listen_for_signals(struct sidecar *sidecar)
{
    static const int SIGNALS[COUNT_OF(sidecar->signals)] = {SIGTERM, SIGINT};
    uv_loop_t *loop = &sidecar->invocation->loop;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        uv_signal_init(loop, &sidecar->signals[i]);
        sidecar->signals[i].data = sidecar;
        uv_signal_start(&sidecar->signals[i], on_signal, SIGNALS[i]);
    }
    sidecar->hangup = hangup_listen(loop, on_hangup, sidecar);
}

static void assemble(struct sidecar *sidecar)
{
    static const struct part_events PUBLISHER = {migrate, on_publisher_finished, on_stopped,
                                                 wake_reload};
    static const struct part_events CONSUMER = {migrate, on_consumer_finished, on_stopped,
                                                wake_reload};
    static const struct admission_events ADMISSION = {on_admitted, stop, wake_reload};
    struct invocation *invocation = sidecar->invocation;
    const struct settings *settings = sidecar->settings;
    uv_loop_t *loop = &invocation->loop;
    listen_for_signals(sidecar);
    name_sidecar(sidecar);
    sidecar->reload = reload_new(invocation);
    sidecar->database = invocation->database;
    sidecar->database.greeting = sidecar->greeting;
    sidecar->brokers = (struct outage){.log = invocation->log, .subject = "kafka"};
    sidecar->surroundings =
        (struct surroundings){.loop = loop,
                              .log = invocation->log,
                              .name = sidecar->name,
                              .database = &sidecar->database,
                              .pool = pg_pool_new(loop, &sidecar->database, settings->pool_size),
                              .kafka = &settings->kafka,
                              .brokers = &sidecar->brokers,
                              .declared = reload_declared(sidecar->reload)};
    sidecar->admission =
        admission_new(&sidecar->surroundings,
                      &(struct admission_options){.database = &invocation->database,
                                                  .migrates = settings->auto_migrate,
                                                  .all_at_once = settings->arguments.drain,
                                                  .events = &ADMISSION,
                                                  .data = sidecar});
    sidecar->stop_timer = timer_new(loop, abandon, sidecar);
    sidecar->progress_timer = timer_new(loop, on_progress, sidecar);

    log_write(invocation->log, LOG_LEVEL_INFO, "run", "pgcrier " PGCRIER_VERSION " starting as %s",
              sidecar->name);
    struct error error;
    sidecar->consumer = consumer_new(&sidecar->surroundings, settings->publisher.purge_batch_size,
                                     &CONSUMER, sidecar);
    sidecar->publisher =
        publisher_new(&sidecar->surroundings, &settings->publisher, &PUBLISHER, sidecar, &error);
    bool fine = sidecar->publisher != NULL;
    if (fine && settings->http)
        fine = (sidecar->monitor = monitor_start(settings->http, &sidecar->surroundings,
                                                 sidecar->publisher, sidecar->consumer, &error));
    if (fine)
        migrate(sidecar);
    else
        stop(sidecar, &error);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct sidecar *sidecar = memory_zeroed(1, sizeof *sidecar);
    *sidecar = (struct sidecar){
        .invocation = invocation, .settings = invocation->settings, .error = error};
    assemble(sidecar);
    uv_run(&invocation->loop, UV_RUN_DEFAULT);
    if (sidecar->phase == STOPPED && error->class == ERROR_NONE)
        log_write(invocation->log, LOG_LEVEL_INFO, "run", "stopped");
    if (!invocation->abandoned) {
        timer_free(sidecar->stop_timer);
        admission_free(sidecar->admission);
        reload_free(sidecar->reload);
        free(sidecar->greeting);
        free(sidecar->name);
        free(sidecar);
    }
    return error->class ==
           ERROR_NONE; // NOLINT(clang-analyzer-unix.Malloc): threads may still use it
}

const struct command COMMAND_RUN = {
    .name = "run",
    .summary = "migrates, then publishes until SIGTERM",
    .details =
        "Migrates, then publishes until SIGTERM or SIGINT. It never exits because "
        "PostgreSQL or Kafka is away. A table that does not fit its settings is stalled until it "
        "has been mended, and the others run. Any number may run at once: each outbox has one "
        "owner, and the others stand by. SIGHUP reads the settings again: tables that have not "
        "changed go on without a pause, and bad settings change nothing.",
    .needs = NEEDS_TABLES | NEEDS_BROKERS,
    .reloads = true,
    .run = run,
};
