/* The sinks other than Kafka, each beside a plain relay and beside a publisher with no database. */
#include "bench/bench.h"
#include "bench/clients.h"
#include "support/proxy.h"
#include "support/rabbit.h"

#include "runtime/pg/result.h"

#include <signal.h>
#include <unistd.h>

#define KEYS 10000
#define EACH_WAY_MS 10
#define RELAY "a relay that sends 500 and waits"
#define BARE "a bare publisher, no database"
#define SELECT_PENDING                                                                             \
    "SELECT id::text, event_id::text, key, payload::text FROM outbox WHERE NOT published ORDER "   \
    "BY outbox.id"

struct contest {
    struct bench *b;
    struct far_end *end;
    const char *title;
    const char *flags; /* For pgcrier. */
    bool is_distant;   /* The contenders go through a proxy, which delays them. */
    struct backlog backlog;
};

static struct contest with_backlog(struct contest contest, long rows, int bytes, long keys)
{
    contest.backlog = (struct backlog){INTO_EVENTS, rows, bytes, keys};
    return contest;
}

static int port_of(const struct contest *contest)
{
    return contest->is_distant ? contest->end->proxy_port : contest->end->port;
}

static const char *measure_of(const struct contest *contest)
{
    return text("%s%s, a backlog of %d B events", contest->title,
                contest->is_distant ? text(" with a round trip of %d ms", 2 * EACH_WAY_MS) : "",
                contest->backlog.bytes);
}

/* Returns the flags for pgcrier. */
static const char *stage(const struct contest *contest, const char *flags)
{
    struct far_end *end = contest->end;
    const char *file = text("%s/sink.yaml", end->folder);
    file_write(file, far_end_settings(end, port_of(contest)));
    flags = stage_outbox(contest->b, text("--layout events -c %s %s", file, flags), 1);
    far_end_add_topic(end, contest->b->topic, 0);
    stage_backlog(contest->b, contest->backlog);
    return flags;
}

/* A webhook's batch counts as one arrival, so its events are counted in its body. */
static void expect_arrivals(const struct contest *contest)
{
    size_t count = 0;
    for (size_t i = 0, all = far_end_collect(contest->end); i < all; i++)
        count += count_of(contest->end->arrivals[i].value.data, "{\"n\": ");
    require(count == (size_t)contest->backlog.rows, "%zu of %ld events have arrived", count,
            contest->backlog.rows);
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
    struct client *client = client_of(contest->end, port_of(contest));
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
    struct client *client = client_of(contest->end, port_of(contest));
    double began = seconds_now();
    publish_rows(contest, client, rows);
    double seconds = seconds_now() - began;
    client->close(client);
    PQclear(rows);
    return seconds;
}

static void add_speed(const struct contest *contest, const char *measure, const char *contender,
                      double seconds)
{
    expect_arrivals(contest);
    figure_add(contest->b, measure, "events/s", contender, (double)contest->backlog.rows / seconds);
}

static struct usage drain(const struct contest *contest, const char *measure, const char *contender)
{
    struct usage usage =
        pgcrier_run(contest->b, text("run --drain %s", stage(contest, contest->flags)), 0);
    add_speed(contest, measure, contender, usage.seconds);
    return usage;
}

/* Returns pgcrier's usage. */
static struct usage compare(struct contest contest)
{
    const char *measure = measure_of(&contest);
    stage(&contest, "--progress column");
    add_speed(&contest, measure, RELAY, relay(&contest));
    struct usage usage = drain(&contest, measure, "pgcrier");
    /* It starts on an empty queue or stream too. */
    stage_topic(contest.b, 1);
    far_end_add_topic(contest.end, contest.b->topic, 0);
    add_speed(&contest, measure, BARE, publish_bare(&contest));
    return usage;
}

static void add_idle_memory(struct contest contest)
{
    struct bench *b = contest.b;
    struct process sidecar = pgcrier_start(b, text("run %s", stage(&contest, contest.flags)));
    await(is_drained(b));
    uv_sleep(1000);
    figure_add(b, "Sinks, idle memory", "MiB", contest.title,
               (double)process_memory(&sidecar, "VmRSS") / 1024);
    process_end(&sidecar, SIGTERM);
    expect_arrivals(&contest);
}

/* The number of events for each case. */
struct sizes {
    long near, distant, large, hot;
};

static void hold(struct contest contest, struct sizes rows)
{
    struct bench *b = contest.b;
    struct contest distant = with_backlog(contest, rows.distant, 250, KEYS);
    struct contest large = with_backlog(contest, rows.large, 2500, KEYS);
    struct contest hot = with_backlog(contest, rows.hot, 250, 1);
    distant.is_distant = true;
    for (int round = 0; round < b->runs; round++) {
        struct usage usage = compare(with_backlog(contest, rows.near, 250, KEYS));
        figure_add(b, "Sinks, pgcrier's CPU for each event", "µs", contest.title,
                   usage.own_cpu * 1e6 / (double)rows.near);
        figure_add(b, "Sinks, peak memory on 250 B events", "MiB", contest.title, usage.peak_mib);
        compare(distant);
        usage = drain(&large, "Sinks, a backlog of 2500 B events", contest.title);
        figure_add(b, "Sinks, peak memory on 2500 B events", "MiB", contest.title, usage.peak_mib);
        drain(&hot, "Sinks, one hot key", contest.title);
    }
    add_idle_memory(with_backlog(contest, 10, 250, 10));
}

static struct proxy *put_at_a_distance(const struct far_end *end)
{
    struct proxy *proxy = proxy_start(end->proxy_port, end->port);
    proxy_delay(proxy, EACH_WAY_MS);
    return proxy;
}

MEASURE(sink_webhook)
{
    struct far_end *end = far_webhook(b->folder);
    struct proxy *proxy = put_at_a_distance(end);
    const char *secret = text("%s/secret", end->folder);
    file_write(secret, CLIENT_SECRET);
    struct contest contest = {b, end, "Webhook", text("--webhook-secret-file %s", secret)};
    hold(contest, (struct sizes){b->rows / 25, b->rows / 200, b->rows / 100, b->rows / 200});

    contest.flags = text("%s --webhook-batch 100", contest.flags);
    struct contest near = with_backlog(contest, b->rows / 8, 250, KEYS);
    struct contest hot = with_backlog(contest, b->rows / 16, 250, 1);
    struct contest distant = near;
    distant.is_distant = true;
    for (int round = 0; round < b->runs; round++) {
        figure_add(b, "Sinks, peak memory on 250 B events", "MiB", "Webhook, in batches of 100",
                   drain(&near, measure_of(&near), "pgcrier, in batches of 100").peak_mib);
        drain(&distant, measure_of(&distant), "pgcrier, in batches of 100");
        drain(&hot, "Sinks, one hot key", "Webhook, in batches of 100");
    }
    proxy_stop(proxy);
    far_end_close(end);
}

MEASURE(sink_nats)
{
    struct far_end *end = far_nats(b->folder);
    struct proxy *proxy = put_at_a_distance(end);
    hold((struct contest){b, end, "NATS", ""},
         (struct sizes){b->rows / 8, b->rows / 20, b->rows / 50, b->rows / 200});
    proxy_stop(proxy);
    far_end_close(end);
}

MEASURE(sink_rabbitmq)
{
    struct far_end *end = far_rabbitmq(NULL, b->folder);
    rabbit_call(end,
                text("erlang system_flag [schedulers_online, %ld]", sysconf(_SC_NPROCESSORS_ONLN)));
    struct proxy *proxy = put_at_a_distance(end);
    hold((struct contest){b, end, "RabbitMQ", ""},
         (struct sizes){b->rows / 40, b->rows / 60, b->rows / 200, b->rows / 2000});
    proxy_stop(proxy);
    far_end_close(end);
}
