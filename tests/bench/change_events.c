/* A captured table in Debezium's envelope, beside Debezium itself; and the encodings. */
#include "bench/bench.h"

#include "support/debezium.h"
#include "support/registry.h"

#define TABLE                                                                                      \
    "(id bigint PRIMARY KEY, n bigint, customer text, total numeric(12,2), placed timestamptz, "   \
    "note text)"
#define ENVELOPE "--entity-capture orders --format debezium"
#define TUNED "Debezium, tuned"

/* A row costs more here than in the other measures, and there are three contenders. */
static long rows_of(const struct bench *b)
{
    return b->rows / 4 < 100000 ? 100000 : b->rows / 4;
}

/* Commits the rows, a hundred at a time. */
static void fill(struct bench *b, const char *table)
{
    run_sql(b,
            text("DO $$ BEGIN FOR low IN 1..%ld BY 100 LOOP SET LOCAL synchronous_commit = off; "
                 "INSERT INTO %s SELECT n, n, md5(n::text), n / 7.0, now(), repeat(md5(n::text), "
                 "4) FROM generate_series(low, least(low + 99, %ld)) n; COMMIT; END LOOP; END $$",
                 rows_of(b), table, rows_of(b)));
    run_sql(b, "SELECT txid_current()");
}

static void require_records(struct bench *b)
{
    rd_kafka_t *watcher = watcher_new(b);
    require(topic_size(watcher, b->topic, 6) >= rows_of(b), "records are missing");
    rd_kafka_destroy(watcher);
}

/* One Debezium for table `theirs`. It stays up, so that its JVM stays warm, and is frozen with its
 * WAL sender between its turns. Its topic is its own for good, so its records are counted on. */
struct rival {
    struct process process;
    pid_t sender;
    const char *topic;
    rd_kafka_t *watcher;
};

static void signal_rival(const struct rival *rival, int number)
{
    signal_send(rival->process.pid, number);
    signal_send(rival->sender, number);
}

static void await_caught_up(struct bench *b, const struct rival *rival)
{
    const char *caught_up =
        text("SELECT 1 FROM pg_stat_replication WHERE pid = %d AND sent_lsn >= '%s'", rival->sender,
             run_sql(b, "SELECT pg_current_wal_flush_lsn()"));
    await_within(600000, run_sql(b, caught_up));
}

static int64_t sent_by(const struct rival *rival)
{
    return topic_size(rival->watcher, rival->topic, 6);
}

static void await_sent(const struct rival *rival, int64_t count)
{
    await_within(600000, sent_by(rival) >= count);
}

static struct rival rival_make(struct bench *b)
{
    static int made;
    struct rival rival = {.topic = text("rival%d.public.theirs", ++made)};
    run_sql(b, "CREATE TABLE theirs " TABLE);
    topic_create(b->broker.address, rival.topic, 6, "file.delete.delay.ms=0");
    rival.watcher = client_new(RD_KAFKA_PRODUCER, b->broker.address, "");
    return rival;
}

static void rival_start(struct bench *b, struct rival *rival, const char *more)
{
    rival->process = debezium_start(&(struct debezium){
        text("%s/%s", b->folder, rival->topic), &b->postgres, b->broker.address, "theirs",
        text("topic.prefix=%.*s\npoll.interval.ms=1\nmax.batch.size=32768\nmax.queue.size=262144\n"
             "extended.headers.enabled=false\n%s",
             (int)strcspn(rival->topic, "."), rival->topic, more),
        "producer.batch.size=524288\nproducer.linger.ms=0\nproducer.compression.type=lz4\n"
        "producer.buffer.memory=134217728",
        "-Xms2g -Xmx2g -XX:+UseParallelGC", "public.theirs"});
    rival->sender = (pid_t)strtol(
        run_sql(b, "SELECT active_pid FROM pg_replication_slots WHERE slot_name = 'theirs'"), NULL,
        10);
}

static void rival_stop(struct bench *b, struct rival *rival)
{
    signal_rival(rival, SIGCONT);
    process_end(&rival->process, SIGKILL);
    await(!run_sql(b, "SELECT 1 FROM pg_replication_slots WHERE slot_name = 'theirs' AND active"));
    run_sql(
        b, "SELECT pg_drop_replication_slot('theirs'); DROP PUBLICATION theirs; DROP TABLE theirs");
    rd_kafka_destroy(rival->watcher);
    topic_delete(b->broker.address, rival->topic);
}

static double rival_drain(struct bench *b, const struct rival *rival)
{
    signal_rival(rival, SIGCONT);
    run_sql(b, "TRUNCATE theirs");
    await_caught_up(b, rival);
    int64_t before = sent_by(rival);
    signal_rival(rival, SIGSTOP);
    fill(b, "theirs");
    double began = seconds_now();
    signal_rival(rival, SIGCONT);
    await_sent(rival, before + rows_of(b));
    double rate = (double)rows_of(b) / (seconds_now() - began);
    signal_rival(rival, SIGSTOP);
    return rate;
}

MEASURE(change_backlog)
{
    const char *measure = "A backlog of captured inserts, in Debezium's JSON envelope";
    struct rival rival = rival_make(b);
    rival_start(b, &rival, "");
    rival_drain(b, &rival);
    for (int round = 0; round < b->runs; round++) {
        double rate = rival_drain(b, &rival);
        const char *flags = stage_outbox(b, ENVELOPE, 6);
        fill(b, "orders");
        add_rate(b, measure, "pgcrier", rows_of(b), text("run --drain %s", flags));
        require_records(b);
        figure_add(b, measure, "rows/s", TUNED, rate);
    }
    rival_stop(b, &rival);
}

struct span {
    int64_t first_ms, last_ms;
};

static void note_time(const rd_kafka_message_t *message, void *data)
{
    struct span *span = data;
    int64_t time = rd_kafka_message_timestamp(message, NULL);
    span->first_ms = time < span->first_ms ? time : span->first_ms;
    span->last_ms = time > span->last_ms ? time : span->last_ms;
}

/* Debezium's time runs from its first record to its last, which leaves its start-up out. pgcrier's
 * is all of `snapshot`, beside a running sidecar, until the topic has every row. */
MEASURE(change_snapshot)
{
    const char *measure = "A snapshot, in Debezium's JSON envelope";
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, ENVELOPE, 6);
        run_sql(b, "ALTER TABLE orders DISABLE TRIGGER USER");
        fill(b, "orders");
        pgcrier_run(b, text("migrate %s", flags), 0);
        rd_kafka_t *watcher = watcher_new(b);
        double began = seconds_now();
        struct process sidecar = pgcrier_start(b, text("run %s", flags));
        pgcrier_run(b, text("snapshot %s", flags), 0);
        await_records(b, watcher, rows_of(b));
        figure_add(b, measure, "rows/s", "pgcrier", (double)rows_of(b) / (seconds_now() - began));
        process_end(&sidecar, SIGTERM);
        rd_kafka_destroy(watcher);

        struct rival rival = rival_make(b);
        fill(b, "theirs");
        rival_start(b, &rival, "snapshot.mode=initial");
        await_sent(&rival, rows_of(b));
        struct span span = {INT64_MAX, 0};
        topic_scan(b->broker.address, rival.topic, note_time, &span);
        figure_add(b, measure, "rows/s", TUNED,
                   1000 * (double)rows_of(b) / (double)(span.last_ms - span.first_ms));
        rival_stop(b, &rival);
    }
}

/* The relay runs meanwhile, on the same cores, and what it has left at the end is not counted. */
static void add_writer_cost(struct bench *b, const char *contender, const char *table)
{
    const char *update = text("UPDATE %s SET total = total + 1 WHERE id = :n", table);
    run_sql(b, "CHECKPOINT");
    figure_add(b, "32 writers, one UPDATE a commit, while the changes are sent", "commits/s",
               contender, commit_rate(b, update));
    struct usage usage = usage_begin(b);
    run_sql(b, text("UPDATE %s SET total = total + 1 WHERE id <= 50000", table));
    usage_end(b, &usage);
    figure_add(b, "One UPDATE of 50,000 rows, while the changes are sent", "ms", contender,
               1000 * usage.seconds);
}

MEASURE(change_writers)
{
    struct rival rival = rival_make(b);
    rival_start(b, &rival, "");
    rival_drain(b, &rival);
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, ENVELOPE, 6);
        run_sql(b, "ALTER TABLE orders DISABLE TRIGGER USER");
        fill(b, "orders");
        add_writer_cost(b, "not captured", "orders");

        pgcrier_run(b, text("migrate %s", flags), 0);
        struct process sidecar = pgcrier_start(b, text("run %s", flags));
        add_writer_cost(b, "pgcrier", "orders");
        await(is_drained(b));
        process_end(&sidecar, SIGTERM);

        signal_rival(&rival, SIGCONT);
        await_caught_up(b, &rival);
        add_writer_cost(b, TUNED, "theirs");
        await_caught_up(b, &rival);
        for (int64_t sent = -1; sent != sent_by(&rival); uv_sleep(1000))
            sent = sent_by(&rival);
        signal_rival(&rival, SIGSTOP);
    }
    rival_stop(b, &rival);
}

MEASURE(encodings)
{
    static const char *const CASES[] = {"--encoding json",     "--encoding avro",
                                        "--encoding protobuf", "--encoding msgpack",
                                        "--format debezium",   "--format debezium --encoding avro"};
    int port = port_take();
    struct process registry = registry_launch(b->folder, port);
    registry_await(port);
    for (size_t i = 0; i < (size_t)b->runs * COUNT_OF(CASES); i++) {
        const char *name = CASES[i % COUNT_OF(CASES)];
        const char *flags = stage_outbox(
            b,
            text("--entity-capture orders --schema-registry-url http://127.0.0.1:%d" REGISTRY_PATH
                 " %s",
                 port, name),
            6);
        /* The first row has its schemas registered, which the registry takes a while over. */
        run_sql(b, "INSERT INTO orders VALUES (0)");
        pgcrier_run(b, text("run --drain %s", flags), 0);
        fill(b, "orders");
        add_rate(b, "A backlog of captured inserts, by encoding", name, rows_of(b),
                 text("run --drain %s", flags));
        require_records(b);
    }
    process_end(&registry, SIGKILL);
}
