/* The sinks' settings, the parts of them that need no server, and what passes for JSON. */
#include "publisher/sink/order/route.h"
#include "publisher/sink/stdout.h"
#include "runtime/json_check.h"
#include "runtime/loop.h"
#include "support/test.h"
#include "unit/fixture.h"

#include <fcntl.h>
#include <jansson.h>
#include <poll.h>
#include <unistd.h>

TEST(settings_that_a_sink_cannot_honour_are_refused_without_quoting_secrets)
{
    static const char *const CASES[][2] = {
        {"--sink webhook", "needs a valid webhook.url"},
        {"--webhook-url https://h/s3cret", "applies only to sink: webhook"},
        {"--sink webhook --webhook-url ftp://h/s3cret", "must start with https://"},
        {"--sink webhook --webhook-url https://{topic}.h/s3cret", "never its host"},
        {"--sink webhook --webhook-url https://s3cret{topic}", "never its host"},
        {"--sink webhook --webhook-url https:///{topic}/s3cret", "never its host"},
        {"--sink webhook --webhook-url https://h/s3cret{", "stray brace"},
        {"--sink webhook --webhook-url https://h/{key} --webhook-batch 2", "only {topic}"},
        {"--sink webhook --webhook-url http://h --webhook-ca-file f", "does not ask for TLS"},
        {"--sink webhook --webhook-url http://h --webhook-structured", "needs format: cloudevents"},
        {"--sink webhook --webhook-url http://h --webhook-headers Webhook-Id=s3cret",
         "pgcrier's own"},
        {"--sink webhook --webhook-url http://h --delivery exactly-once", "needs sink: kafka"},
        {"--sink webhook --webhook-url http://h --partitioner crc32", "only to sink: kafka"},
        {"--sink nats --nats-url nats://a,http://s3cret@b", "must start with tls://"},
        {"--sink nats --nats-url nats://u:s3cret@a --nats-token-file f", "give one login"},
        {"--sink nats --nats-url nats://a --topic a.>", "no legal topic name"},
        {"--sink rabbitmq --rabbitmq-url amqp://u:s3cret@h:99999", "not valid"},
        {"--sink rabbitmq --rabbitmq-url amqp://h --nats-url nats://h", "only to sink: nats"},
        {"--topic a/b", "no legal topic name"},
        {"--sink rabbitmq --rabbitmq-url AMQPS://h/v --topic a/b", NULL},
        {"--sink nats --nats-url nats://a,tls://b:1 --topic a.{key}", NULL},
        {"--sink webhook --webhook-url https://[::1]:8?t={topic}", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct settings settings;
        struct list problems = {0};
        fixture_load(&settings, text("--table t %s", CASES[i][0]), NULL, &problems);
        const char *all = "";
        for (size_t p = 0; p < problems.count; p++)
            all = text("%s%s\n", all, problems.items[p]);
        if (CASES[i][1])
            assert_has(all, CASES[i][1]);
        else
            assert_string_equal(all, "");
        assert_lacks(all, "s3cret");
        list_free(&problems);
        settings_free(&settings);
    }
}

TEST(a_key_crowds_a_route_only_with_a_large_part_of_its_records)
{
    struct record records[40] = {0};
    struct lane lanes[20] = {0};
    struct route *route = route_new("t");
    for (size_t i = 1; i < COUNT_OF(lanes); i++) {
        record_queue_add(&lanes[i].waiting, &records[i]);
        route_add_ready(route, &lanes[i]);
        assert_int_equal(route_is_crowded_by(route, &lanes[0]), i < 16);
    }
    for (size_t i = COUNT_OF(lanes); i < COUNT_OF(records); i++)
        record_queue_add(&lanes[0].waiting, &records[i]);
    assert_true(route_is_crowded_by(route, &lanes[0]));
    route_free(route);
}

struct receipt {
    struct record_sender sender;
    bool is_resolved;
    enum record_outcome outcome;
};

static void note_outcome(struct record *record, enum record_outcome outcome, const char *reason)
{
    (void)reason;
    *(struct receipt *)record->sender = (struct receipt){.is_resolved = true, .outcome = outcome};
}

static void note_breakage(void *broken, const struct error *error)
{
    *(struct error *)broken = *error;
}

TEST(the_stdout_sink_waits_for_a_full_pipe_that_does_not_block)
{
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    size_t size = 8 * (size_t)fcntl(ends[1], F_GETPIPE_SZ);
    const char *value = keep(memset(memory_zeroed(size, 1), 'x', size));
    uv_loop_t loop;
    loop_open(&loop);
    struct error broken = {0};
    struct surroundings surroundings = {.loop = &loop, .kafka = &(struct kafka_settings){0}};
    struct destination *destination = stdout_open(
        &(struct destination_setup){&surroundings, .broken = note_breakage, .data = &broken}, NULL);
    struct sink *sink = destination->attach(destination, NULL, NULL, NULL);
    struct receipt receipt = {{note_outcome}};
    struct record record = {"t", .value = {value, size}, .sender = &receipt.sender};

    fflush(stdout);
    int original = dup(STDOUT_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    sink->type->send(sink, &record);
    for (char page[16384]; !receipt.is_resolved; uv_sleep(1)) {
        uv_run(&loop, UV_RUN_NOWAIT);
        bool is_full = poll(&(struct pollfd){ends[1], POLLOUT}, 1, 0) == 0;
        if (is_full && read(ends[0], page, sizeof page) < 0)
            break;
    }
    dup2(original, STDOUT_FILENO);

    assert_string_equal(broken.message, "");
    assert_true(receipt.is_resolved && receipt.outcome == RECORD_DELIVERED);
    destination->free(destination);
    loop_close(&loop);
    close(original);
    close(ends[0]);
    close(ends[1]);
}

TEST(what_passes_for_json_is_what_another_parser_takes)
{
    static const char *const PIECES[] = {
        "{", "}", "[", "]",  ",", ":",    "\"a\"", "\"",      " ",    "\\",     "-",   "0",
        "1", ".", "e", "\n", "é", "\xff", "nul",   "\\u0041", "true", "\"k\":", "[1]", "{}"};
    uint64_t seed = 1;
    size_t valid = 0;
    struct buffer sample = {0};
    for (int round = 0; round < 100000; round++) {
        sample.size = 0;
        for (uint64_t left = draw(&seed, 6); left > 0; left--)
            buffer_add_text(&sample, PIECES[draw(&seed, COUNT_OF(PIECES))]);
        json_t *parsed = json_loads(buffer_text(&sample), JSON_DECODE_ANY, NULL);
        require(json_is_valid(buffer_slice(&sample)) == (parsed != NULL), "they differ on %s",
                buffer_text(&sample));
        valid += parsed != NULL;
        json_decref(parsed);
    }
    assert_true(valid > 1000);
    buffer_free(&sample);
}
