/* Draining backlogs of other shapes, formats and surroundings. */
#include "bench/bench.h"

#include "support/proxy.h"

#include <signal.h>
#include <stdlib.h>

#define EVENTS "--layout events "
#define ENTITY "--entity-state body=json "

struct shape {
    const char *name, *flags, *into;
    int share; /* of the benchmark's rows, in thousandths */
    int bytes;
    long keys;
    int partitions;
    const char *setup;
};

static void drain_shapes(struct bench *b, const char *measure, const struct shape *shapes,
                         size_t count)
{
    for (size_t i = 0; i < (size_t)b->runs * count; i++) {
        const struct shape *shape = &shapes[i % count];
        struct backlog backlog = {shape->into, b->rows * (shape->share ? shape->share : 500) / 1000,
                                  shape->bytes ? shape->bytes : 250,
                                  shape->keys ? shape->keys : 10000};
        const char *flags =
            stage_outbox(b, shape->flags, shape->partitions ? shape->partitions : 6);
        if (shape->setup) {
            run_sql(b, shape->setup);
            pgcrier_run(b, text("migrate %s", flags), 0);
        }
        stage_backlog(b, backlog);
        struct usage usage = pgcrier_run(b, text("run --drain %s", flags), 0);
        figure_add(b, measure, "events/s", shape->name, (double)backlog.rows / usage.seconds);
        figure_add(b, text("%s, peak memory", measure), "MiB", shape->name, usage.peak_mib);
        check_delivered(b, b->topic, backlog.rows);
    }
}

MEASURE(formats)
{
    static const struct shape SHAPES[] = {
        {"entity, json", ENTITY, INTO_ENTITY},
        {"entity, raytree", ENTITY "--format raytree", INTO_ENTITY},
        {"entity, cloudevents", ENTITY "--format cloudevents", INTO_ENTITY},
        {"events", EVENTS, INTO_EVENTS},
        {"events, jsonb", EVENTS "--payload-type jsonb", INTO_EVENTS},
        {"debezium", "--layout debezium --table orders",
         "INSERT INTO orders SELECT gen_random_uuid(), '', key, '', payload::jsonb FROM"},
        {"custom",
         "--layout custom --table orders --custom-payload body --custom-key key --custom-pending "
         "'sent IS NULL' --custom-mark 'sent = now()'",
         "INSERT INTO orders (key, body) SELECT key, payload FROM"},
        {"json, gzip", ENTITY "--compression gzip", INTO_ENTITY},
        {"json, lz4", ENTITY "--compression lz4", INTO_ENTITY},
        {"json, brotli", ENTITY "--compression brotli", INTO_ENTITY},
    };
    drain_shapes(b, "Formats", SHAPES, COUNT_OF(SHAPES));
}

MEASURE(rows)
{
    static const struct shape SHAPES[] = {
        {"10,000 keys", EVENTS, INTO_EVENTS},
        {"exactly-once", EVENTS "--delivery exactly-once", INTO_EVENTS},
        {"one key", EVENTS, INTO_EVENTS, .keys = 1},
        {"a key for each row", EVENTS, INTO_EVENTS, .keys = 1000000000},
        {"200 partitions", EVENTS, INTO_EVENTS, .partitions = 200},
        {"scrubbing", EVENTS "--after-publish scrub", INTO_EVENTS},
        {"1,000 rows, with start and stop", EVENTS, INTO_EVENTS, .share = 1},
        {"rows of 900 kB", EVENTS, INTO_EVENTS, .share = 1, .bytes = 900000},
        {"100 columns of five types", ENTITY, INTO_ENTITY, .share = 100,
         .setup = "DO $$ BEGIN FOR i IN 1..20 LOOP EXECUTE format('ALTER TABLE outbox ADD "
                  "state_a%1$s int DEFAULT 12345, ADD state_b%1$s text DEFAULT ''some text'', "
                  "ADD state_c%1$s numeric DEFAULT 12.50, ADD state_d%1$s timestamptz DEFAULT "
                  "now(), ADD state_e%1$s bool DEFAULT true', i); END LOOP; END $$"},
    };
    drain_shapes(b, "Shapes", SHAPES, COUNT_OF(SHAPES));
}

MEASURE(distance)
{
    const struct node *node = b->broker.nodes;
    struct proxy *proxies[] = {proxy_start(node->advertised_ports[0], node->detour_ports[0]),
                               proxy_start(port_take(), b->postgres.port)};
    for (size_t i = 0; i < COUNT_OF(proxies); i++)
        proxy_delay(proxies[i], 10);
    const char *broker = text(EVENTS "--brokers 127.0.0.1:%d", proxy_port(proxies[0]));
    const char *database = text(EVENTS "--database-url postgresql://postgres@127.0.0.1:%d/postgres",
                                proxy_port(proxies[1]));
    const struct shape shapes[] = {
        {"none", EVENTS, INTO_EVENTS},
        {"to the broker", broker, INTO_EVENTS},
        {"to the broker, exactly-once", text("%s --delivery exactly-once", broker), INTO_EVENTS},
        {"to the database", database, INTO_EVENTS},
        {"to the database, a 64 MiB window",
         text("%s --window-size 64MiB --batch-size 16384", database), INTO_EVENTS},
    };
    drain_shapes(b, "A round trip of 20 ms", shapes, COUNT_OF(shapes));
    for (size_t i = 0; i < COUNT_OF(proxies); i++)
        proxy_stop(proxies[i]);
}

MEASURE(tenfold)
{
    static const struct shape SHAPES[] = {{"once", EVENTS, INTO_EVENTS},
                                          {"ten times", EVENTS, INTO_EVENTS, .share = 5000}};
    drain_shapes(b, "Length of the backlog", SHAPES, COUNT_OF(SHAPES));
}

static void drain_spread(struct bench *b, const char *name, int outboxes, int topics)
{
    const char *flags = stage_outbox(b, EVENTS, 6);
    const char *names = "";
    for (int i = 0; i < topics; i++) {
        topic_create(b->broker.address, text("%s-%d", b->topic, i), 1, "");
        names = text("%s %s-%d", names, b->topic, i);
    }
    long rows = 2 * b->rows;
    stage_backlog(b, (struct backlog){text("INSERT INTO outbox (topic, key, payload) SELECT '@T-' "
                                           "|| n %% %d, key, payload::json FROM",
                                           topics),
                                      rows, 250, 10000});
    if (outboxes > 1) {
        flags = EVENTS "--topic none";
        for (int i = 0; i < outboxes; i++)
            flags = text("%s --table many.t%d", flags, i);
        pgcrier_run(b, text("migrate %s", flags), 0);
        for (int i = 0; i < outboxes; i++)
            run_sql(b, text("INSERT INTO many.t%d (topic, key, payload) SELECT topic, key, payload "
                            "FROM outbox WHERE id > %ld AND id <= %ld",
                            i, rows * i / outboxes, rows * (i + 1) / outboxes));
    }
    struct usage usage = pgcrier_run(b, text("run --drain %s", flags), 0);
    figure_add(b, "Spread", "events/s", name, (double)rows / usage.seconds);
    figure_add(b, "Spread, peak memory", "MiB", name, usage.peak_mib);
    check_delivered(b, names, rows);
    for (int i = 0; i < topics; i++)
        topic_delete(b->broker.address, text("%s-%d", b->topic, i));
}

MEASURE(spread)
{
    for (int round = 0; round < b->runs; round++) {
        drain_spread(b, "one outbox, one topic", 1, 1);
        drain_spread(b, "200 outboxes", 200, 1);
        drain_spread(b, "50 topics", 1, 50);
    }
}
