/* The sinks' settings, and what passes for JSON. */
#include "runtime/json_check.h"
#include "support/test.h"
#include "unit/fixture.h"

#include <jansson.h>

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
