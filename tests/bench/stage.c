/* Setting a run up, and checking what it delivered. */
#include "bench/bench.h"

#include "runtime/codec.h"
#include "runtime/kafka/probe.h"

#include <math.h>
#include <stdlib.h>

double seconds_now(void)
{
    return (double)uv_hrtime() / 1e9;
}

const char *run_sql(struct bench *b, const char *statements)
{
    return db_run(b->db, replace_all(statements, "@T", b->topic));
}

struct process pgcrier_start(struct bench *b, const char *arguments)
{
    return process_start(AS_ME, text("%s/pgcrier", b->folder),
                         text("PGCRIER_DATABASE_URL=%s PGCRIER_BROKERS=%s %s %s", b->postgres.url,
                              b->broker.address, b->program,
                              replace_all(arguments, "@T", b->topic)));
}

struct usage pgcrier_run(struct bench *b, const char *arguments, int status)
{
    struct usage usage = usage_begin(b);
    struct process process = pgcrier_start(b, arguments);
    for (int turn = 1; process_is_running(&process); turn++) {
        require(seconds_now() < usage.seconds + 900, "pgcrier %s does not end", arguments);
        if (turn % 20 == 0)
            usage.peak_mib = fmax(usage.peak_mib, (double)process_memory(&process, "VmHWM") / 1024);
        uv_sleep(3);
    }
    usage_end(b, &usage);
    require(process.status == status, "pgcrier %s:\n%s%s", arguments, file_read(process.out),
            file_read(process.log));
    return usage;
}

bool is_drained(struct bench *b)
{
    return !run_sql(b, "SELECT 1 FROM pgcrier.status(NULL, 10000) WHERE pending + processing > 0");
}

void stage_flush(struct bench *b, int microseconds)
{
    run_sql(b, "ALTER SYSTEM SET commit_siblings = 0");
    run_sql(b, text("ALTER SYSTEM SET commit_delay = %d", microseconds));
    run_sql(b, "SELECT pg_reload_conf()");
}

void stage_topic(struct bench *b, int partitions)
{
    static int made;
    if (b->topic)
        topic_delete(b->broker.address, b->topic);
    b->topic = text("bench%d", ++made);
    topic_create(b->broker.address, b->topic, partitions, "file.delete.delay.ms=0");
}

const char *stage_outbox(struct bench *b, const char *flags, int partitions)
{
    stage_topic(b, partitions);
    run_sql(b, "DROP SCHEMA IF EXISTS pgcrier, pgcrier_capture, many CASCADE; DROP TABLE IF EXISTS "
               "outbox, orders, "
               "orders_pgcrier CASCADE");
    flags = text("%s --topic @T %s", strstr(flags, "--table") ? "" : "--table outbox", flags);
    if (strstr(flags, "layout debezium"))
        run_sql(b, "CREATE TABLE orders (id uuid PRIMARY KEY, aggregatetype text, aggregateid "
                   "text, type text, payload jsonb)");
    if (strstr(flags, "custom"))
        run_sql(b, "CREATE TABLE orders (id bigserial PRIMARY KEY, key text, body text, sent "
                   "timestamptz)");
    if (strstr(flags, "capture"))
        run_sql(b, "CREATE TABLE orders (id bigint PRIMARY KEY, n bigint, customer text, total "
                   "numeric(12,2), placed timestamptz, note text)");
    pgcrier_run(b, text("migrate %s", flags), 0);
    run_sql(b, "CHECKPOINT");
    return flags;
}

/* Order lines with random values, so that they compress as JSON does. */
static const char BODIES[] =
    "SELECT setseed(0); DROP TABLE IF EXISTS body; CREATE TEMP TABLE body AS "
    "SELECT i AS number, string_agg(format('{\"sku\": \"%%s\", \"count\": %%s, \"price\": "
    "%%s.99}', left(md5(random()::text), 12), "
    "(1 + random() * 8)::int, (100 + random() * 899)::int), ', ') AS lines "
    "FROM generate_series(0, %d) i, generate_series(1, %d) GROUP BY i; "
    "ALTER TABLE body ADD PRIMARY KEY (number)";

void stage_backlog(struct bench *b, struct backlog backlog)
{
    int kinds = backlog.bytes > 100000 ? 10 : 2000;
    run_sql(b, text(BODIES, kinds - 1, (backlog.bytes - 20) / 54));
    run_sql(
        b,
        text("DO $$ BEGIN FOR low IN 0..%ld BY 100 LOOP SET LOCAL synchronous_commit = off; %s ("
             "SELECT 'order-' || n %% %ld AS key, n, format('{\"n\": %%s, \"lines\": [%%s]}', n, "
             "(SELECT lines FROM body WHERE number = n %% %d)) AS payload "
             "FROM generate_series(low, least(low + 99, %ld)) n) event; COMMIT; END LOOP; END "
             "$$",
             backlog.rows - 1, backlog.into, backlog.keys, kinds, backlog.rows - 1));
    run_sql(b, "DROP TABLE body; SELECT txid_current()");
}

rd_kafka_t *watcher_new(struct bench *b)
{
    rd_kafka_t *watcher = client_new(RD_KAFKA_PRODUCER, b->broker.address, "");
    topic_size(watcher, b->topic, 6);
    return watcher;
}

void await_records(struct bench *b, rd_kafka_t *watcher, long count)
{
    for (double began = seconds_now(); topic_size(watcher, b->topic, 6) < count;
         uv_sleep(count > 1 ? 30 : 3))
        require(seconds_now() < began + 600, "%ld records do not arrive", count);
}

long number_of(const rd_kafka_message_t *message)
{
    struct buffer expanded = {0};
    struct slice value = {message->payload, message->len};
    if (codec_expand(kafka_message_header(message, "content-encoding"), value, 1 << 24, &expanded))
        value = buffer_slice(&expanded);
    const char *found = memmem(value.data, value.size, "\"n\":", 4);
    long number = found ? strtol(found + 4, NULL, 10) : -1;
    buffer_free(&expanded);
    return number;
}

struct tally {
    bool *seen;
    long rows, distinct;
};

static void count_record(const rd_kafka_message_t *message, void *data)
{
    struct tally *tally = data;
    long number = number_of(message);
    require(number >= 0 && number < tally->rows, "a record that was never written");
    tally->distinct += !tally->seen[number];
    tally->seen[number] = true;
}

void check_delivered(struct bench *b, const char *topics, long rows)
{
    struct tally tally = {memory_zeroed((size_t)rows, sizeof(bool)), rows, 0};
    char *names = memory_text(topics);
    for (char *rest = names, *name; (name = strsep(&rest, " "));)
        if (*name)
            topic_scan(b->broker.address, name, count_record, &tally);
    require(tally.distinct == rows, "%ld of %ld events have arrived", tally.distinct, rows);
    free(names);
    free(tally.seen);
}
