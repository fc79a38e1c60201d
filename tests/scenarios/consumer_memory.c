/* What reads a topic stays within its memory, whatever the records are like. */
#include "scenarios/consuming.h"

/* The records come to 86 MB. This leaves room for builds of the libraries that take more. */
#define CONSUMER_LIMIT_KB (54 * 1024L)
#define VERIFY_LIMIT_KB (64 * 1024L)
#define PARTITIONS 4

/* Each record has a header of 900 kB, which compresses to almost nothing. */
static void produce_large_headers(struct world *w, const char *codec, int first, int count)
{
    rd_kafka_t *producer =
        client_new(RD_KAFKA_PRODUCER, w->brokers, text("compression.type=%s", codec));
    topic_size(producer, w->topic, PARTITIONS);
    const char *large = text("%0900000d", 0);
    for (int n = first; n < first + count; n++) {
        char *headers = memory_format("event_id=%d sequence=%d large=%s", n, n, large);
        topic_produce(producer, w->topic, text("%d", n),
                      slice_of(text("{\"entity_id\":\"%d\",\"sequence\":%d,\"change_type\":"
                                    "\"Created\",\"state\":{}}",
                                    n, n)),
                      headers);
        free(headers);
        if (n % 20 == 19)
            rd_kafka_flush(producer, PATIENCE_MS);
    }
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
}

/* Runs pgcrier to its end, which must be a good one. */
static struct process *run_within(struct world *w, const char *arguments, long limit_kb)
{
    struct process *process = start(w, arguments);
    long peak = 0;
    for (; process_is_running(process); uv_sleep(2)) {
        long now = process_memory(process, "VmHWM");
        peak = now > peak ? now : peak;
    }
    require(process->status == 0, "%s", log_of(process));
    require(peak > 0 && (peak <= limit_kb || SANITIZED), "%s took %ld kB", arguments, peak);
    return process;
}

SCENARIO(records_with_large_headers_are_all_read_in_bounded_memory)
{
    static const char *const CODECS[] = {"lz4", "gzip", "zstd"};
    create_topic(w, "@T", PARTITIONS, "");
    configure(w,
              "outboxes: [{table: outbox, layout: events, topic: '@T', after_publish: delete}]\n"
              "inboxes: [{table: inbox, topics: ['@T']}]\nmirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    for (int i = 0; i < (int)COUNT_OF(CODECS); i++)
        produce_large_headers(w, CODECS[i], 32 * i, 32);
    /* The first write is slow, which gives librdkafka time to fetch ahead. */
    sql(w,
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(1) "
        "WHERE NOT EXISTS (TABLE public.inbox); NEW.headers = '{}'; RETURN NEW; END $$; CREATE "
        "TRIGGER slow BEFORE INSERT ON inbox FOR EACH ROW EXECUTE FUNCTION slow()");
    assert_lacks(log_of(run_within(w, "run --drain --table inbox", CONSUMER_LIMIT_KB)), "warning");
    assert_lacks(log_of(run_within(w, "run --drain --table copy", CONSUMER_LIMIT_KB)), "warning");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 96);
    assert_int_equal(number(w, "SELECT count(*) FROM copy"), 96);
    const char *report = output_of(run_within(w, "verify --json --table outbox", VERIFY_LIMIT_KB));
    assert_has(report, "\"records\":96,");
    assert_has(report, "\"duplicated\":0,");
}
