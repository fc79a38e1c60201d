/* The sinks other than Kafka, each beside a plain relay and beside a publisher with no database. */
#include "bench/bench.h"
#include "bench/clients.h"

#include "runtime/pg/result.h"

#include <signal.h>

#define KEYS 10000
#define RELAY "a relay that sends 500 and waits"
#define BARE "a bare publisher, no database"
#define SELECT_PENDING                                                                             \
    "SELECT id::text, event_id::text, key, payload::text FROM outbox WHERE NOT published ORDER "   \
    "BY outbox.id"

struct contest {
    struct bench *b;
    struct far_end *end;
    const char *title;
    long rows;
};

/* Returns the flags for pgcrier. */
static const char *stage(const struct contest *contest, const char *flags, long rows, long keys)
{
    struct far_end *end = contest->end;
    const char *file = text("%s/sink.yaml", end->folder);
    file_write(file, far_end_settings(end, end->port));
    flags = stage_outbox(contest->b, text("--layout events -c %s %s", file, flags), 1);
    far_end_add_topic(end, contest->b->topic, 0);
    stage_backlog(contest->b, (struct backlog){INTO_EVENTS, rows, 250, keys});
    return flags;
}

static void expect_arrivals(const struct contest *contest, long rows)
{
    size_t count = far_end_collect(contest->end);
    require(count == (size_t)rows, "%zu of %ld events have arrived", count, rows);
    far_end_forget(contest->end);
}

static void publish_rows(const struct contest *contest, struct client *client, const PGresult *rows)
{
    for (int row = 0; row < PQntuples(rows); row++)
        client->publish(client,
                        &(struct outgoing){contest->b->topic, PQgetvalue(rows, row, 2),
                                           PQgetvalue(rows, row, 1), PQgetvalue(rows, row, 0),
                                           pg_value(rows, row, 3)});
    client->await_all(client);
}

/* No key comes twice among 500 rows, so it keeps order without waiting for any one of them. */
static double relay(const struct contest *contest)
{
    double began = seconds_now();
    struct client *client = client_of(contest->end);
    PGconn *db = db_connect(contest->b->postgres.url);
    db_run(db,
           "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit "
           "= off; SET plan_cache_mode = force_generic_plan; PREPARE read AS " SELECT_PENDING
           " LIMIT 500; PREPARE mark (int8[]) AS UPDATE outbox SET published = true, "
           "published_at = now() WHERE id = ANY ($1)");
    struct buffer ids = {0};
    for (int count = 1; count;) {
        PGresult *rows = PQexecPrepared(db, "read", 0, NULL, NULL, NULL, 1);
        count = PQntuples(rows);
        publish_rows(contest, client, rows);
        ids.size = 0;
        for (int row = 0; row < count; row++) {
            buffer_add_char(&ids, row ? ',' : '{');
            buffer_add_text(&ids, PQgetvalue(rows, row, 0));
        }
        buffer_add_text(&ids, count ? "}" : "{}");
        PQclear(rows);
        PQclear(PQexecPrepared(db, "mark", 1, (const char *[]){buffer_text(&ids)}, NULL, NULL, 1));
    }
    buffer_free(&ids);
    PQfinish(db);
    client->close(client);
    return seconds_now() - began;
}

/* It gets the rows beforehand. Their ids are made anew, or a stream would drop the relay's. */
static double publish_bare(const struct contest *contest)
{
    PGresult *rows =
        PQexec(contest->b->db, "SELECT id, gen_random_uuid(), key, payload FROM outbox");
    struct client *client = client_of(contest->end);
    double began = seconds_now();
    publish_rows(contest, client, rows);
    double seconds = seconds_now() - began;
    client->close(client);
    PQclear(rows);
    return seconds;
}

static void add_speed(const struct contest *contest, const char *contender, double seconds)
{
    figure_add(contest->b, text("%s, a backlog of 250 B events", contest->title), "events/s",
               contender, (double)contest->rows / seconds);
}

static void play_round(const struct contest *contest, const char *flags)
{
    struct bench *b = contest->b;
    stage(contest, "--progress column", contest->rows, KEYS);
    add_speed(contest, RELAY, relay(contest));
    expect_arrivals(contest, contest->rows);

    const char *run = text("run --drain %s", stage(contest, flags, contest->rows, KEYS));
    struct usage usage = pgcrier_run(b, run, 0);
    expect_arrivals(contest, contest->rows);
    add_speed(contest, "pgcrier", usage.seconds);
    figure_add(b, "Sinks, peak memory", "MiB", contest->title, usage.peak_mib);
    figure_add(b, "Sinks, pgcrier's CPU for each event", "µs", contest->title,
               usage.own_cpu * 1e6 / (double)contest->rows);

    /* It starts on an empty queue or stream too. */
    stage_topic(b, 1);
    far_end_add_topic(contest->end, b->topic, 0);
    add_speed(contest, BARE, publish_bare(contest));
    expect_arrivals(contest, contest->rows);
}

static void add_rate_of(const struct contest *contest, const char *measure, const char *name,
                        const char *flags, long rows, long keys)
{
    const char *run = text("run --drain %s", stage(contest, flags, rows, keys));
    figure_add(contest->b, measure, "events/s", name,
               (double)rows / pgcrier_run(contest->b, run, 0).seconds);
    require(is_drained(contest->b) && far_end_collect(contest->end), "nothing has arrived");
    far_end_forget(contest->end);
}

static void hold(struct contest *contest, const char *flags, long hot_rows)
{
    struct bench *b = contest->b;
    for (int round = 0; round < b->runs; round++) {
        play_round(contest, flags);
        add_rate_of(contest, "Sinks, one hot key", contest->title, flags, hot_rows, 1);
    }
    struct process sidecar = pgcrier_start(b, text("run %s", stage(contest, flags, 10, 10)));
    await(is_drained(b));
    uv_sleep(1000);
    figure_add(b, "Sinks, idle memory", "MiB", contest->title,
               (double)process_memory(&sidecar, "VmRSS") / 1024);
    process_end(&sidecar, SIGTERM);
    expect_arrivals(contest, 10);
}

MEASURE(sink_webhook)
{
    struct contest contest = {b, far_webhook(b->folder), "Webhook", b->rows / 20};
    const char *secret = text("%s/secret", contest.end->folder);
    file_write(secret, "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
    const char *flags = text("--webhook-secret-file %s", secret);
    hold(&contest, flags, b->rows / 100);
    flags = text("%s --webhook-batch 100", flags);
    for (int round = 0; round < b->runs; round++) {
        add_rate_of(&contest, "Webhook, a backlog of 250 B events", "pgcrier, in batches of 100",
                    flags, b->rows / 5, KEYS);
        add_rate_of(&contest, "Sinks, one hot key", "Webhook, in batches of 100", flags,
                    b->rows / 5, 1);
    }
    far_end_close(contest.end);
}

MEASURE(sink_nats)
{
    struct contest contest = {b, far_nats(b->folder), "NATS", b->rows / 6};
    hold(&contest, "", b->rows / 100);
    far_end_close(contest.end);
}

MEASURE(sink_rabbitmq)
{
    struct contest contest = {b, far_rabbitmq(NULL, b->folder), "RabbitMQ", b->rows / 25};
    hold(&contest, "", b->rows / 1000);
    far_end_close(contest.end);
}
