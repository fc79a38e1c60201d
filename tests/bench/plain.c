/* The simple ways of doing each job, written as well as their method allows. */
#include "bench/bench.h"

#include "runtime/pg/result.h"

#define READ "SELECT id::text, event_id::text, key, payload FROM outbox WHERE NOT published "

/* It gets the planner settings that pgcrier uses, or a table without statistics would hold it up.
 */
static PGconn *connect_tuned(const struct bench *b)
{
    PGconn *db = db_connect(b->postgres.url);
    db_run(db, "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET "
               "jit = off; SET plan_cache_mode = force_generic_plan");
    return db;
}

static PGresult *execute(PGconn *db, const char *name, int count, const char *const *values)
{
    PGresult *result = PQexecPrepared(db, name, count, values, NULL, NULL, 1);
    require(PQresultStatus(result) != PGRES_FATAL_ERROR, "%s", PQerrorMessage(db));
    return result;
}

static void count_acknowledgement(rd_kafka_t *producer, const rd_kafka_message_t *message,
                                  void *data)
{
    (void)producer;
    require(!message->err, "a record failed");
    --*(int *)data;
}

static rd_kafka_t *open_producer(const struct bench *b, int *unacknowledged)
{
    rd_kafka_conf_t *conf = client_settings(b->broker.address, PLAIN_PRODUCER);
    rd_kafka_conf_set_dr_msg_cb(conf, count_acknowledgement);
    rd_kafka_conf_set_opaque(conf, unacknowledged);
    return rd_kafka_new(RD_KAFKA_PRODUCER, conf, NULL, 0);
}

/* Select 500 pending rows, produce them, wait for the acknowledgements, mark them in one UPDATE. */
struct usage plain_publish(struct bench *b)
{
    struct usage usage = usage_begin(b);
    int unacknowledged = 0;
    rd_kafka_t *producer = open_producer(b, &unacknowledged);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(producer, b->topic, NULL);
    PGconn *db = connect_tuned(b);
    db_run(db, "PREPARE read AS " READ "ORDER BY outbox.id LIMIT 500;"
               "PREPARE mark (int8[]) AS UPDATE outbox SET published = true, published_at = now() "
               "WHERE id = ANY ($1)");
    struct buffer ids = {0};
    for (int count = 1; count;) {
        PGresult *rows = execute(db, "read", 0, NULL);
        unacknowledged = count = PQntuples(rows);
        ids.size = 0;
        for (int row = 0; row < count; row++) {
            struct slice key = pg_value(rows, row, 2);
            struct slice value = pg_value(rows, row, 3);
            require(!rd_kafka_producev(
                        producer, RD_KAFKA_VTYPE_RKT, topic, RD_KAFKA_VTYPE_KEY, key.data, key.size,
                        RD_KAFKA_VTYPE_VALUE, value.data, value.size, RD_KAFKA_VTYPE_HEADER,
                        "event_id", PQgetvalue(rows, row, 1), (ssize_t)-1, RD_KAFKA_VTYPE_HEADER,
                        "sequence", PQgetvalue(rows, row, 0), (ssize_t)-1, RD_KAFKA_VTYPE_END),
                    "cannot produce");
            buffer_add_char(&ids, row ? ',' : '{');
            buffer_add_text(&ids, PQgetvalue(rows, row, 0));
        }
        buffer_add_text(&ids, count ? "}" : "{}");
        while (unacknowledged)
            rd_kafka_poll(producer, 100);
        PQclear(rows);
        PQclear(execute(db, "mark", 1, (const char *[]){buffer_text(&ids)}));
    }
    usage_end(b, &usage);
    buffer_free(&ids);
    PQfinish(db);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(producer);
    return usage;
}

/* One committed row for each record, into the table that pgcrier has made. */
double plain_consume(struct bench *b, long records)
{
    int partitions;
    rd_kafka_t *consumer = topic_follow(b->broker.address, b->topic, 0, "", &partitions);
    PGconn *db = connect_tuned(b);
    db_run(db,
           "PREPARE take (text, text, jsonb) AS INSERT INTO many.inbox (source, idempotency_key, "
           "aggregate_id, payload) VALUES ('plain', $1, $2, $3) ON CONFLICT DO NOTHING");
    double began = 0;
    for (long i = 0; i < records; i++) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, PATIENCE_MS);
        require(message && !message->err, "cannot consume");
        began = i ? began : seconds_now();
        PQclear(
            execute(db, "take", 3,
                    (const char *[]){text("%ld", i),
                                     text("%.*s", (int)message->key_len, (char *)message->key),
                                     text("%.*s", (int)message->len, (char *)message->payload)}));
        rd_kafka_message_destroy(message);
    }
    double seconds = seconds_now() - began;
    PQfinish(db);
    rd_kafka_destroy(consumer);
    return seconds;
}
