/* demo PGCRIER DATABASE_URL [--keep] [--brokers HOST:PORT]
 *
 * Plays the application and the consumer around a real pgcrier. deploy/demo starts it. */
#include <libpq-fe.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TOPIC "pgcrier-demo"
#define PATIENCE_MS 20000
#define INSERT                                                                                     \
    "INSERT INTO orders_outbox (entity_id, change_type, state_customer, state_total) VALUES "

static const char *const ORDERS[] = {
    INSERT "('1', 'Created', 'Ada', 12.50)", INSERT "('2', 'Created', 'Grace', 99.00)",
    INSERT "('1', 'Updated', 'Ada', 17.25)", INSERT "('2', 'Deleted', 'Grace', 99.00)"};

static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    interrupted = number;
}

static void need(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "demo: %s\n", otherwise);
        exit(1);
    }
}

static rd_kafka_t *open_client(rd_kafka_type_t type, const char *brokers)
{
    /* The embedded broker answers a fetch only when its wait is over. */
    const char *const properties[][2] = {{"bootstrap.servers", brokers},
                                         {"log_level", "0"},
                                         {"group.id", TOPIC},
                                         {"enable.auto.commit", "false"},
                                         {"fetch.wait.max.ms", "1"},
                                         {"socket.nagle.disable", "true"},
                                         {"allow.auto.create.topics", "true"}};
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < sizeof properties / sizeof *properties; i++)
        need(!rd_kafka_conf_set(conf, properties[i][0], properties[i][1], reason, sizeof reason),
             reason);
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);
    need(client, reason);
    return client;
}

/* Creates the topic if it can, and reads it from its present end. */
static rd_kafka_t *open_consumer(const char *brokers, bool create)
{
    rd_kafka_t *consumer = open_client(RD_KAFKA_CONSUMER, brokers);
    rd_kafka_poll_set_consumer(consumer);
    if (create) {
        rd_kafka_queue_t *queue = rd_kafka_queue_new(consumer);
        rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(TOPIC, 1, -1, NULL, 0);
        rd_kafka_CreateTopics(consumer, &topic, 1, NULL, queue);
        rd_kafka_event_destroy(rd_kafka_queue_poll(queue, PATIENCE_MS / 4));
        rd_kafka_NewTopic_destroy(topic);
        rd_kafka_queue_destroy(queue);
    }
    int64_t low;
    int64_t high;
    for (int tries = 0; rd_kafka_query_watermark_offsets(consumer, TOPIC, 0, &low, &high, 1000);
         tries++, usleep(200000))
        need(tries < 10, "cannot reach topic " TOPIC "; check --brokers");
    rd_kafka_topic_partition_list_t *partitions = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(partitions, TOPIC, 0)->offset = high;
    rd_kafka_assign(consumer, partitions);
    rd_kafka_topic_partition_list_destroy(partitions);
    return consumer;
}

static pid_t start_pgcrier(const char *program, const char *url, const char *brokers)
{
    const char *words[] = {
        program,     "run",   "--database-url", url,
        "--brokers", brokers, "--table",        "orders_outbox",
        "--topic",   TOPIC,   "--entity-state", "customer=text,total=numeric(12,2)",
        NULL};
    for (const char **word = words; *word; word++)
        printf("%s%c", *word, word[1] ? ' ' : '\n');
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        execv(program, (char **)words);
        _exit(127);
    }
    need(pid > 0, "cannot start pgcrier");
    return pid;
}

static void await_publishing(PGconn *db)
{
    for (int tries = 0, found = 0; !found; tries++, usleep(100000)) {
        need(tries < PATIENCE_MS / 100, "pgcrier does not start");
        PGresult *result = PQexec(db, "SELECT FROM pg_locks WHERE classid = 1885823858");
        found = PQntuples(result);
        PQclear(result);
    }
}

/* The delay counts from the event's own timestamp, which is the start of its transaction. */
static bool show_event(rd_kafka_t *consumer, int timeout_ms)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, timeout_ms);
    const char *stamp = message && !message->err
                            ? memmem(message->payload, message->len, "\"timestamp\":\"", 13)
                            : NULL;
    struct tm written = {0};
    const char *fraction = stamp ? strptime(stamp + 13, "%Y-%m-%dT%H:%M:%S", &written) : NULL;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (fraction)
        printf("  after %.1f ms, key %.*s: %.*s\n",
               1000 * ((double)(now.tv_sec - timegm(&written)) - strtod(fraction, NULL)) +
                   (double)now.tv_nsec / 1e6,
               (int)message->key_len, (char *)message->key, (int)message->len,
               (char *)message->payload);
    if (message)
        rd_kafka_message_destroy(message);
    return fraction != NULL;
}

int main(int argc, char **argv)
{
    need(argc >= 3 && argv[1], "start it with deploy/demo");
    const char *brokers = NULL;
    bool keep = false;
    for (int i = 3; i < argc; i++) {
        bool named = strcmp(argv[i], "--brokers") == 0 && i + 1 < argc;
        need(named || strcmp(argv[i], "--keep") == 0,
             "usage: deploy/demo [--keep] [--brokers HOST:PORT]");
        keep = keep || !named;
        brokers = named ? argv[++i] : brokers;
    }

    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);

    rd_kafka_mock_cluster_t *embedded =
        brokers ? NULL : rd_kafka_mock_cluster_new(open_client(RD_KAFKA_PRODUCER, ""), 1);
    if (embedded) {
        rd_kafka_mock_topic_create(embedded, TOPIC, 1, 1);
        brokers = rd_kafka_mock_cluster_bootstraps(embedded);
    }
    rd_kafka_t *consumer = open_consumer(brokers, !embedded);
    pid_t pgcrier = start_pgcrier(argv[1], argv[2], brokers);
    PGconn *db = PQconnectdb(argv[2]);
    await_publishing(db);
    for (size_t i = 0; i < sizeof ORDERS / sizeof *ORDERS; i++) {
        printf("\n%s\n", ORDERS[i]);
        PQclear(PQexec(db, ORDERS[i]));
        need(show_event(consumer, PATIENCE_MS), "the event has not arrived");
    }
    if (keep)
        printf("\nTry this%s, and end with Ctrl-C:\n\n  psql '%s' -c \"" INSERT
               "('3', 'Created', 'You', 1)\"\n",
               geteuid() ? "" : " as root", argv[2]);
    putchar('\n');
    while (keep && !interrupted)
        show_event(consumer, 200);

    int status;
    PQfinish(db);
    kill(pgcrier, SIGTERM);
    return waitpid(pgcrier, &status, 0) != pgcrier || status != 0;
}
