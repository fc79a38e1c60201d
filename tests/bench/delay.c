/* The time from just before an event's INSERT, which commits it, until a consumer has it. */
#include "bench/bench.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WRITERS 4
#define WARM_S 1

struct stream {
    const char *url, *prepare;
    int rate;
    long per_commit;
    long count;
    double began;
    atomic_long next;
    _Atomic double *sent_at;
    rd_kafka_topic_t *direct; /* if the writers produce for themselves */
};

static void produce(rd_kafka_topic_t *topic, long n)
{
    char key[24];
    char value[256];
    int key_size = snprintf(key, sizeof key, "order-%ld", n % 1000);
    int size = snprintf(value, sizeof value, "{\"n\": %ld, \"note\": \"%0224ld\"}", n, n);
    rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value, (size_t)size, key,
                     (size_t)key_size, NULL);
}

static void *write_steadily(void *data)
{
    struct stream *stream = data;
    PGconn *db = PQconnectdb(stream->url);
    PQclear(PQexec(db, stream->prepare));
    for (long n; (n = atomic_fetch_add(&stream->next, stream->per_commit)) < stream->count;) {
        char number[24];
        snprintf(number, sizeof number, "%ld", n);
        /* Uneven gaps, so that no contender's polling can fall into step with them. */
        uint64_t seed = (uint64_t)n;
        double due = stream->began +
                     ((double)n + (double)stream->per_commit * (double)draw(&seed, 1000) / 1000) /
                         stream->rate;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){(time_t)due, (long)((due - (double)(time_t)due) * 1e9)},
                        NULL);
        stream->sent_at[n] = seconds_now();
        PQclear(PQexecPrepared(db, "put", 1, (const char *[]){number}, NULL, NULL, 0));
        for (long i = 0; stream->direct && i < stream->per_commit; i++)
            produce(stream->direct, n + i);
    }
    PQfinish(db);
    return NULL;
}

void measure_delay(struct bench *b, const char *measure, const char *contender, const char *into,
                   int rate)
{
    int partitions;
    rd_kafka_t *consumer =
        topic_follow(b->broker.address, b->topic, RD_KAFKA_OFFSET_END, "", &partitions);
    rd_kafka_t *producer = strcmp(contender, DUAL_WRITE) == 0
                               ? client_new(RD_KAFKA_PRODUCER, b->broker.address, PLAIN_PRODUCER)
                               : NULL;
    rd_kafka_consumer_poll(consumer, 700);
    long warm = WARM_S * (long)rate;
    struct stream stream = {.url = b->postgres.url,
                            .rate = rate,
                            .per_commit = rate > 5000 ? 10 : 1,
                            .count = warm + rate * (rate < 100 ? 100L / rate : 3L),
                            .began = seconds_now() + 0.1,
                            .direct =
                                producer ? rd_kafka_topic_new(producer, b->topic, NULL) : NULL};
    stream.prepare =
        text("PREPARE put (int) AS %s (SELECT 'order-' || n %% 1000 AS key, format('{\"n\": %%s, "
             "\"note\": \"%%s\"}', n, repeat(md5(n::text), 7)) AS payload FROM %s) event",
             replace_all(into, "@T", b->topic),
             stream.per_commit > 1 ? text("generate_series($1, $1 + %ld) n", stream.per_commit - 1)
                                   : "(SELECT $1 AS n) one");
    stream.sent_at = memory_zeroed((size_t)stream.count, sizeof *stream.sent_at);
    double *delays = memory_zeroed((size_t)stream.count, sizeof *delays);
    pthread_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, write_steadily, &stream);
    for (long left = stream.count; left;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, PATIENCE_MS);
        require(message && !message->err, "%s: %ld events have not arrived", contender, left);
        long n = number_of(message);
        require(n >= 0 && n < stream.count, "a record that was never written");
        left -= delays[n] == 0;
        delays[n] = 1000 * (seconds_now() - stream.sent_at[n - n % stream.per_commit]);
        rd_kafka_message_destroy(message);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    rd_kafka_destroy(consumer);
    if (producer) {
        rd_kafka_topic_destroy(stream.direct);
        rd_kafka_destroy(producer);
    }
    figure_add(b, text("Median delay %s", measure), "ms", contender,
               quantile(delays + warm, (size_t)(stream.count - warm), 0.5));
    figure_add(b, text("99th percentile %s", measure), "ms", contender,
               quantile(delays + warm, (size_t)(stream.count - warm), 0.99));
    free(delays);
    free((void *)stream.sent_at);
}
